package testreport

import (
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// logTail keeps the end of what is written to it.
type logTail struct {
	data []byte
	// crash is set once the output has shown one.
	crash *lang.Crash
}

func (l *logTail) Write(p []byte) (int, error) {
	l.data = append(l.data, p...)
	recent := l.data[max(0, len(l.data)-len(p)-100):]
	for _, language := range languages.All {
		if crash := language.Runner.Crash; l.crash == nil && crash != nil && crash.Seen(recent) {
			l.crash = crash
		}
	}
	if len(l.data) > 2*lang.MaxLogBytes {
		l.data = append(l.data[:0], l.data[len(l.data)-lang.MaxLogBytes:]...)
	}
	return len(p), nil
}

func (l *logTail) String() string {
	return lang.PlainText(string(l.data[max(0, len(l.data)-lang.MaxLogBytes):]))
}
