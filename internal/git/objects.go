package git

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxFileSize is the size of the largest file that is read into memory. GitHub takes none larger.
const MaxFileSize = 100 << 20

const modeDir Mode = "40000"

var errNoObject = errors.New("no object")

// objectReader reads any number of objects through one git process.
type objectReader struct{ *conversation }

// lookUp sends one command and reads the first line of its answer.
func (o objectReader) lookUp(command, rev string) (id string, size int64, err error) {
	if strings.ContainsAny(rev, "\n\x00") {
		return "", 0, fmt.Errorf("%w %q", errNoObject, rev)
	}
	answer, err := o.ask(command + " " + rev + "\n")
	if err != nil {
		return "", 0, err
	}
	var kind string
	if _, err := fmt.Sscanln(answer, &id, &kind, &size); err != nil {
		return "", 0, fmt.Errorf("%w %q", errNoObject, rev)
	}
	return id, size, nil
}

func (o objectReader) content(id string) ([]byte, error) {
	_, size, err := o.lookUp("info", id)
	if err != nil {
		return nil, err
	}
	if size > MaxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxFileSize>>20)
	}
	if _, _, err := o.lookUp("contents", id); err != nil {
		return nil, err
	}
	data := make([]byte, size+1) // A newline follows the content.
	if _, err := io.ReadFull(o.answers, data); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	return data[:size:size], nil
}

// children reads one tree. Each entry's Path is its name.
func (o objectReader) children(id string) (map[string]Entry, error) {
	data, err := o.content(id)
	if err != nil {
		return nil, err
	}
	const idSize = len(EmptyTree) / 2
	children := map[string]Entry{}
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < idSize {
			return nil, fmt.Errorf("tree %s is damaged", id)
		}
		mode, name, _ := strings.Cut(string(head), " ")
		children[name] = Entry{Path: name, Mode: Mode(strings.TrimPrefix(mode, "0")), ID: hex.EncodeToString(rest[:idSize])}
		data = rest[idSize:]
	}
	return children, nil
}
