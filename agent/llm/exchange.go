package llm

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/agentfix/agentfix/config"
)

const (
	maxReplyBytes = 128 << 20
	maxErrorBytes = 64 << 10
)

// client follows no redirect, which could carry the key to another host.
var client = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 15 * time.Second,
	},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var errCutOff = errors.New("the reply was cut off before its end")

// exchange is one HTTP request and its reply. It serves as the SDKs' HTTP
// client, so that it sees what they drop: the headers and body of an error,
// and a plain JSON reply where a stream was asked for.
type exchange struct {
	settings config.Model
	quirks   quirk
	// onActivity is called whenever the server sends something.
	onActivity func()
	// body, when set, is sent in place of the SDK's.
	body []byte

	// plainReply is the reply when it was not a stream. The SDK then sees an empty one.
	plainReply []byte
	reply      io.ReadCloser
	// unreached is set when no connection was made, or a web page came back.
	unreached bool
	// recent is the end of what has been read.
	recent []byte
}

// Do implements the SDKs' HTTP client interfaces.
func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	if x.body != nil {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(x.body)), int64(len(x.body))
	}
	resp, err := client.Do(req)
	if err != nil {
		x.unreached = isConnectFailure(err)
		return nil, err
	}
	x.reply = http.MaxBytesReader(nil, resp.Body, maxReplyBytes)
	if resp.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(x, maxErrorBytes)) // The status alone is enough to go on.
		return nil, classifyError(resp.StatusCode, resp.Header, body)
	}
	// Servers label their replies loosely, so the first character decides.
	reader := bufio.NewReader(x)
	first := firstCharacter(reader)
	x.unreached = first == '<'
	if first == '{' {
		if x.plainReply, err = io.ReadAll(reader); err != nil {
			return nil, err
		}
	}
	resp.Body = io.NopCloser(reader)
	return resp, nil
}

// isConnectFailure reports a failure to find the host, to connect to it or to trust it.
func isConnectFailure(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "dial" || op.Op == "proxyconnect"
	}
	return errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(*tls.CertificateVerificationError))
}

// firstCharacter skips white space, and leaves what follows unread. It returns 0 at the end.
func firstCharacter(r *bufio.Reader) byte {
	for {
		b, err := r.ReadByte()
		if err != nil {
			return 0
		}
		if b > ' ' {
			_ = r.UnreadByte() // It cannot fail after a read.
			return b
		}
	}
}

func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.reply.Read(p)
	x.onActivity()
	x.recent = append(x.recent[max(0, len(x.recent)-maxErrorBytes):], p[:n]...)
	return n, err
}

func (x *exchange) close() {
	if x.reply != nil {
		_ = x.reply.Close()
	}
}

// classifyFailure explains a failure of the connection or the stream. The SDKs lose the
// words of some errors that end a stream, so it looks for those itself.
func (x *exchange) classifyFailure(err error) *Error {
	for line := range bytes.Lines(x.recent) {
		var event struct {
			Error json.RawMessage `json:"error"`
		}
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if ok && json.Unmarshal(data, &event) == nil && hasValue(event.Error) {
			return errorInReply(data)
		}
	}
	// The URL may hold a credential.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("no answer from the server: %w", failed.Err)
	}
	return &Error{
		Action: Retry, Message: err.Error(), Unreached: x.unreached,
		Remedy: "Check the provider's base URL and status, then try again.",
	}
}

func errorInReply(body []byte) *Error { return classifyError(http.StatusOK, nil, body) }

func (x *exchange) origin() string { return x.settings.API + " " + x.settings.ID }

// canReplay reports whether m has a raw form that this model can take back.
func (x *exchange) canReplay(m Message) bool { return len(m.Raw) > 0 && m.Origin == x.origin() }

func (x *exchange) openAI() *openai.Client {
	settings := openai.DefaultConfig(x.settings.APIKey)
	settings.BaseURL = strings.TrimRight(x.settings.BaseURL, "/")
	settings.HTTPClient = x
	// Keep-alive lines are bounded by the deadlines instead.
	settings.EmptyMessagesLimit = math.MaxUint
	return openai.NewClientWithConfig(settings)
}

// eachEvent passes on the data of each event of a go-openai stream.
func eachEvent(recv func() ([]byte, error), handle func([]byte) error) error {
	for {
		data, err := recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && len(data) > 0 {
			err = handle(data)
		}
		if err != nil {
			return err
		}
	}
}

func decodeReply(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("the reply could not be read: %w", err)
	}
	return nil
}

// encode is json.Marshal without the escapes for HTML, which bloat source code.
func encode(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}
