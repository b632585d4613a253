package sandbox

import (
	"fmt"
	"io"
	"sync"
)

// relayedStreams are one command's files, which the relay makes inside the container.
type relayedStreams struct {
	stdin   io.Reader
	input   *relayStream
	all     []*relayStream
	outputs []*relayStream
	copying sync.WaitGroup
}

func (r *relay) plumb(id int, job []byte, cmd Command) (streams, error) {
	s := &relayedStreams{stdin: cmd.Stdin}
	opened := true
	open := func(suffix string, content []byte) *relayStream {
		stream := r.add(0)
		s.all = append(s.all, stream)
		opened = opened && stream.request(frameOpen, fmt.Appendf(nil, "%d.%s\x00%s", id, suffix, content))
		return stream
	}
	output := func(suffix string, to io.Writer) {
		stream := open(suffix, nil)
		if opened {
			s.outputs = append(s.outputs, stream)
			s.copying.Go(func() { stream.copyTo(to) })
		}
	}
	open("job", job)
	output("out", cmd.Stdout)
	if cmd.Stderr != nil {
		output("err", cmd.Stderr)
	}
	if cmd.Stdin != nil {
		s.input = open("in", nil)
	}
	if !opened {
		s.finish()
		return nil, ErrClosed
	}
	return s, nil
}

func (s *relayedStreams) started() {
	if s.input != nil {
		go s.input.copyFrom(s.stdin)
	}
}

func (s *relayedStreams) finish() {
	for _, output := range s.outputs {
		output.send(frameFinish, nil)
	}
	s.copying.Wait()
	for _, stream := range s.all {
		stream.end()
	}
}
