package sandbox

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
)

//go:embed relay.pl
var relayScript string

// The kinds of frame. Each side sends one data frame per stream and waits for
// its acknowledgement, so a stream that nobody reads holds up no other.
const (
	frameOpen    = 'O' // to the relay: make the pipe named in the payload; acknowledged
	frameFinish  = 'F' // to the relay: send what this output holds, then end it
	frameConnect = 'C' // from the relay: a connection to the port in the payload
	frameData    = 'D'
	frameAck     = 'A'
	frameEnd     = 'E'
)

const relayChunk = 256 << 10

type frameHeader struct {
	Kind         byte
	Stream, Size uint32
}

// relay is the host's side of relay.pl. The relay gives its streams even numbers, and we give ours odd ones.
type relay struct {
	sending sync.Mutex
	to      io.Writer

	mu     sync.Mutex
	lastID uint32
	// streams is nil once the relay has ended.
	streams map[uint32]*relayStream
}

type relayStream struct {
	relay *relay
	id    uint32
	// received has room for one frame and an output's last. It is closed, like acks, when the stream ends.
	received chan []byte
	acks     chan struct{}
}

// connectRelay waits until the relay listens, and passes its connections to serve.
func connectRelay(to io.Writer, from io.Reader, serve func(conn net.Conn, port int)) (*relay, error) {
	if _, _, err := readFrame(from); err != nil {
		return nil, errEndedEarly
	}
	r := &relay{to: to, lastID: 1, streams: map[uint32]*relayStream{}}
	go func() {
		defer r.endAll()
		for {
			header, payload, err := readFrame(from)
			if err != nil {
				return
			}
			if header.Kind != frameConnect {
				r.deliver(header, payload)
			} else if port, err := strconv.Atoi(string(payload)); err == nil {
				serve(r.add(header.Stream).conn(), port)
			}
		}
	}()
	return r, nil
}

// readFrame trusts no length, since the relay runs on the repository's image.
func readFrame(from io.Reader) (header frameHeader, payload []byte, err error) {
	if err := binary.Read(from, binary.BigEndian, &header); err != nil {
		return header, nil, err
	}
	if header.Size > pipeCapacity {
		return header, nil, errors.New("oversized frame")
	}
	payload = make([]byte, header.Size)
	_, err = io.ReadFull(from, payload)
	return header, payload, err
}

func (r *relay) deliver(header frameHeader, payload []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch s := r.streams[header.Stream]; {
	case s == nil:
	case header.Kind == frameData && len(s.received) < cap(s.received):
		s.received <- payload
	case header.Kind == frameAck && len(s.acks) == 0:
		s.acks <- struct{}{}
	default:
		s.endLocked()
	}
}

// add registers a stream that the relay numbered, or with 0 a new one of ours.
func (r *relay) add(id uint32) *relayStream {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id == 0 {
		r.lastID += 2
		id = r.lastID
	}
	s := &relayStream{relay: r, id: id, received: make(chan []byte, 2), acks: make(chan struct{}, 1)}
	if r.streams == nil || r.streams[id] != nil {
		close(s.received)
		close(s.acks)
	} else {
		r.streams[id] = s
	}
	return s
}

func (r *relay) endAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		s.endLocked()
	}
	r.streams = nil
}

func (s *relayStream) endLocked() {
	if s.relay.streams[s.id] == s {
		delete(s.relay.streams, s.id)
		close(s.received)
		close(s.acks)
	}
}

// send ignores a failed write, which shows as the end of the relay's frames.
func (s *relayStream) send(kind byte, payload []byte) {
	frame, _ := binary.Append(nil, binary.BigEndian, frameHeader{kind, s.id, uint32(len(payload))})
	s.relay.sending.Lock()
	defer s.relay.sending.Unlock()
	_, _ = s.relay.to.Write(append(frame, payload...))
}

// request sends a frame and reports whether it was acknowledged.
func (s *relayStream) request(kind byte, payload []byte) bool {
	s.send(kind, payload)
	_, ok := <-s.acks
	return ok
}

func (s *relayStream) end() {
	s.send(frameEnd, nil)
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	s.endLocked()
}

// copyFrom sends all that a reader has, and ends the stream.
func (s *relayStream) copyFrom(from io.Reader) {
	defer s.end()
	for chunk := make([]byte, relayChunk); ; {
		n, err := from.Read(chunk)
		if n > 0 && !s.request(frameData, chunk[:n]) || err != nil {
			return
		}
	}
}

// copyTo writes what arrives until the stream ends.
func (s *relayStream) copyTo(to io.Writer) {
	for data := range s.received {
		if _, err := to.Write(data); err != nil {
			s.end()
			return
		}
		s.send(frameAck, nil)
	}
}

func (s *relayStream) conn() net.Conn {
	ours, theirs := net.Pipe()
	go s.copyFrom(ours)
	go func() {
		s.copyTo(ours)
		_ = ours.Close()
	}()
	return theirs
}
