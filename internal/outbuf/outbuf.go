// Package outbuf keeps a bounded part of a command's output. Writing to its buffers never fails.
package outbuf

// Tail keeps the last Max bytes.
type Tail struct {
	Max  int
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*t.Max {
		t.data = append(t.data[:0], t.Last(t.Max)...)
	}
	return len(p), nil
}

// Last returns up to n bytes from the end, which are valid until the next Write.
func (t *Tail) Last(n int) []byte { return t.data[max(0, len(t.data)-n):] }

func (t *Tail) String() string { return string(t.Last(t.Max)) }

// Capped keeps everything, or nothing once it is given more than Max bytes.
type Capped struct {
	Max        int
	Overflowed bool
	data       []byte
}

func (c *Capped) Write(p []byte) (int, error) {
	if c.Overflowed = c.Overflowed || len(c.data)+len(p) > c.Max; c.Overflowed {
		c.data = nil
	} else {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}

func (c *Capped) String() string { return string(c.data) }
