package handlers

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// Anyone can send a body, and it has to be read whole before its signature says anything.
// So that this cannot exhaust memory, only a few bodies larger than an ordinary event are read at a time.
const (
	ordinaryPayload = 40 << 10
	// A medium body says that it is within this size. Any other is large.
	mediumPayload = 512 << 10
	mediumAtOnce  = 32
	largeAtOnce   = 2
	largeWait     = 5 * time.Second
)

var (
	errTooLarge = errors.New("the body is larger than 25 MB")
	errBusy     = errors.New("too many large deliveries are arriving at once; redeliver it")
)

var ordinaryBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readBody returns the body, and a function to call once it is no longer needed.
func (h *Webhook) readBody(r *http.Request) (body []byte, done func(), err error) {
	buffer, _ := ordinaryBuffers.Get().(*bytes.Buffer)
	done = func() {
		buffer.Reset()
		ordinaryBuffers.Put(buffer)
	}
	if r.ContentLength > MaxPayload {
		return nil, done, errTooLarge
	}
	buffer.Grow(int(min(max(r.ContentLength, 0), ordinaryPayload)) + bytes.MinRead)
	if n, err := buffer.ReadFrom(io.LimitReader(r.Body, ordinaryPayload)); err != nil || n < ordinaryPayload {
		return buffer.Bytes(), done, err
	}

	tokens := h.large
	if r.ContentLength > 0 && r.ContentLength <= mediumPayload {
		tokens = h.medium
	}
	select {
	case tokens <- struct{}{}:
		done = func() { <-tokens } // a buffer this large is not kept
	case <-time.After(largeWait):
		return nil, done, errBusy
	}
	rest := int64(MaxPayload + 1 - buffer.Len())
	if r.ContentLength > 0 {
		rest = r.ContentLength - int64(buffer.Len())
	}
	buffer.Grow(int(rest) + bytes.MinRead)
	if _, err := buffer.ReadFrom(io.LimitReader(r.Body, rest)); err != nil {
		return nil, done, err
	}
	if buffer.Len() > MaxPayload {
		return nil, done, errTooLarge
	}
	return buffer.Bytes(), done, nil
}

// discardRest sends the answer at once, then lets the sender finish within reason.
// Many read no answer until they have, and would see only a broken connection.
func discardRest(w http.ResponseWriter, r *http.Request) {
	if control := http.NewResponseController(w); control.EnableFullDuplex() == nil && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, 3*MaxPayload) // the answer has gone out either way
	}
}
