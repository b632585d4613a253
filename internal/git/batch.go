package git

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
)

// batchProcess is a git process that answers one query after another.
type batchProcess struct {
	queries io.WriteCloser
	answers *bufio.Reader
	wait    func() error
}

func (g runner) startBatch(ctx context.Context, args ...string) (*batchProcess, error) {
	cmd := g.command(ctx, call{args: args})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	queries, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("running git: %w", err)
	}
	wait := func() error { return describeExit(ctx, args[0], cmd.Wait(), &stderr) }
	return &batchProcess{queries: queries, answers: bufio.NewReader(answers), wait: wait}, nil
}

// ask sends a query and reads one line. If git has ended, close tells why.
func (c *batchProcess) ask(query string) (string, error) {
	if _, err := io.WriteString(c.queries, query); err != nil {
		return "", fmt.Errorf("asking git: %w", err)
	}
	answer, err := c.answers.ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("asking git: %w", io.ErrUnexpectedEOF)
	}
	return strings.TrimSuffix(answer, "\n"), nil
}

func (c *batchProcess) close() error {
	_ = c.queries.Close() // It is closed already if git has ended.
	return c.wait()
}
