// Package sse writes server-sent events. A stream outlasts the server's timeouts for as long as its reader keeps up.
package sse

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// MediaType is what a client accepts to get a stream.
const MediaType = "text/event-stream"

const (
	writeTimeout = 10 * time.Second
	// longestSilence is shorter than the idle timeouts of common proxies.
	longestSilence = 15 * time.Second
)

// Stream is a response that has begun.
type Stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	wrote   time.Time
}

// Start begins the response.
func Start(w http.ResponseWriter) *Stream {
	w.Header().Set("Content-Type", MediaType)
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{}) // a connection that has none needs nothing
	return &Stream{w: w, control: control}
}

// Send writes one event as JSON. A client that reconnects names the last id that it saw; zero is none.
func (s *Stream) Send(name string, id int64, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if id == 0 {
		return s.write("event: %s\ndata: %s\n\n", name, data)
	}
	return s.write("id: %d\nevent: %s\ndata: %s\n\n", id, name, data)
}

// KeepAlive writes a comment if the stream has been silent for long.
func (s *Stream) KeepAlive() error {
	if time.Since(s.wrote) < longestSilence {
		return nil
	}
	return s.write(":\n\n")
}

func (s *Stream) write(format string, args ...any) error {
	s.wrote = time.Now()
	_ = s.control.SetWriteDeadline(s.wrote.Add(writeTimeout)) // the write reports a broken connection
	if _, err := fmt.Fprintf(s.w, format, args...); err != nil {
		return err
	}
	return s.control.Flush()
}
