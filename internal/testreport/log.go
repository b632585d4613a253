package testreport

import (
	"regexp"
	"strings"
)

const (
	maxLogBytes     = 32 << 10
	maxMessageBytes = 2 << 10
)

// logTail keeps the end of what is written to it.
type logTail struct{ data []byte }

func (l *logTail) Write(p []byte) (int, error) {
	l.data = append(l.data, p...)
	if len(l.data) > 2*maxLogBytes {
		l.data = append(l.data[:0], l.data[len(l.data)-maxLogBytes:]...)
	}
	return len(p), nil
}

func (l *logTail) String() string {
	return plain(string(l.data[max(0, len(l.data)-maxLogBytes):]))
}

var terminalCodes = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|\(B)|[\x00\r]`)

func plain(text string) string {
	return terminalCodes.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
}

// brief shortens a test's message. Runners differ on which end tells the cause, so both stay.
func brief(message string) string {
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes/2] + "\n[...]\n" + message[len(message)-maxMessageBytes/2:]
	}
	return strings.TrimSpace(plain(message))
}
