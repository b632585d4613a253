package sandbox

import (
	"io"
	"slices"
	"sync"
)

// open has the relay make a pipe inside the container.
func (r *relay) open(name string) (*relayStream, error) {
	stream := r.add(0)
	if !stream.request(frameOpen, []byte(name)) {
		return nil, ErrClosed
	}
	return stream, nil
}

type relayedInput struct{ stream *relayStream }

func (r *relay) input(name string) (io.WriteCloser, error) {
	stream, err := r.open(name)
	return relayedInput{stream}, err
}

func (in relayedInput) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, relayChunk) {
		if !in.stream.request(frameData, chunk) {
			return n, io.ErrClosedPipe
		}
		n += len(chunk)
	}
	return n, nil
}

func (in relayedInput) Close() error {
	in.stream.end()
	return nil
}

type relayedOutput struct {
	stream  *relayStream
	copying sync.WaitGroup
}

func (r *relay) output(name string) (output, error) {
	stream, err := r.open(name)
	return &relayedOutput{stream: stream}, err
}

func (out *relayedOutput) copyTo(to io.Writer) { out.copying.Go(func() { out.stream.copyTo(to) }) }

func (out *relayedOutput) finish() {
	out.stream.send(frameFinish, nil)
	out.copying.Wait()
}
