package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Action is what to do about a failed call.
type Action int

// The actions.
const (
	// Stop means that the same request would fail again.
	Stop Action = iota
	// Retry means that the same request may work after a wait.
	Retry
	// Shrink means that the conversation is too long for the model.
	Shrink
)

// Error is a failed call, classified by what to do about it.
type Error struct {
	Action Action
	// Status is the HTTP status, or the one that an error inside a reply stands for.
	Status  int
	Message string
	// Remedy tells a person what to do if the error ends the turn.
	Remedy string
	// RetryAfter is the wait that the server asked for, if it did.
	RetryAfter time.Duration
	// Unreached means that no model API was found at the address, which may be wrong.
	Unreached bool
}

func (e *Error) Error() string {
	if e.Status < http.StatusMultipleChoices {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
}

const statusOverloaded = 529

// Busy reports a rate limit or an overload.
func (e *Error) Busy() bool {
	return e.Status == http.StatusTooManyRequests || e.Status == statusOverloaded
}

// Providers share no error codes, so these go by their words.
var (
	billingWords = regexp.MustCompile(`(?i)insufficient_quota|credit_balance_exhausted|credit balance is too low|` +
		`spend_limit_(exceeded|reached)|usage_limit_exceeded|billing_error|billing_hard_limit|insufficient (credits|balance)`)
	overflowWords = regexp.MustCompile(`(?i)context_length_exceeded|context_window_exceeded|prompt is too long|` +
		`exceeds? (the )?(available )?context (window|size|limit)|input token count.*exceeds the maximum|` +
		`maximum (context|prompt) length|context (is )?too long|request_too_large|request too large for`)
)

// statusOfType gives a status to the errors that arrive inside HTTP 200.
var statusOfType = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"invalid_prompt":        http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"invalid_api_key":       http.StatusUnauthorized,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
	"overloaded_error":      statusOverloaded,
}

// classifyError decides what a provider's error means. Every adapter comes through here.
func classifyError(status int, header http.Header, body []byte) *Error {
	parsed := parseAPIError(body)
	if status < http.StatusMultipleChoices {
		status = cmp.Or(parsed.status(), status)
	}
	e := &Error{Status: status, Message: cmp.Or(parsed.text(), string(body), http.StatusText(status)), RetryAfter: retryAfter(header)}
	switch {
	case status == http.StatusPaymentRequired && e.RetryAfter > 0:
		e.Action = Retry
	case status == http.StatusPaymentRequired || billingWords.Match(body):
		e.Remedy = "Add credit or raise the spending limit with the model's provider, then try again."
	case status == http.StatusRequestEntityTooLarge || overflowWords.Match(body):
		e.Action = Shrink
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		e.Remedy = "Check the provider's API key, and that it may use this model."
	case status == http.StatusNotFound || (status >= http.StatusMultipleChoices && status < http.StatusBadRequest):
		e.Remedy = "Check the model's name and the provider's base URL."
	case isTransient(status):
		e.Action = Retry
	default:
		e.Remedy = "Check that the model supports tool calls through this API, or choose another model."
	}
	return e
}

// isTransient reports a status after which the same request may work. An error of no known kind inside a success counts.
func isTransient(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status >= http.StatusInternalServerError || status < http.StatusMultipleChoices
}

// declinedError is the error for a model or content filter that will not answer.
func declinedError(why string) *Error {
	return &Error{
		Message: strings.TrimSpace("The model declined to answer. " + why),
		Remedy:  "Reword the request, or choose another model.",
	}
}

// apiError is the error object that all the APIs roughly agree on.
type apiError struct {
	Message string          `json:"message"`
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"`
	Param   string          `json:"param"`
	// Metadata.Raw is where OpenRouter puts the upstream provider's own words.
	Metadata struct {
		Raw string `json:"raw"`
	} `json:"metadata"`
}

// parseAPIError reads what it can; the caller shows the body itself when that is nothing.
func parseAPIError(body []byte) apiError {
	var outer struct {
		apiError
		Error apiError `json:"error"`
	}
	_ = json.Unmarshal(body, &outer)
	if outer.Error.Message != "" {
		return outer.Error
	}
	return outer.apiError
}

func (f apiError) text() string {
	if f.Message != "" && !strings.Contains(f.Message, f.Param) {
		f.Message += " (" + f.Param + ")"
	}
	return strings.TrimSpace(f.Message + " " + f.Metadata.Raw)
}

func (f apiError) status() int {
	code := strings.Trim(string(f.Code), `"`)
	if n, err := strconv.Atoi(code); err == nil && n >= http.StatusBadRequest && n < 600 {
		return n
	}
	return cmp.Or(statusOfType[code], statusOfType[f.Type])
}

func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(wait, 0)
	}
	value := header.Get("Retry-After")
	if wait, err := time.ParseDuration(value + "s"); err == nil {
		return max(wait, 0)
	}
	if when, err := http.ParseTime(value); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}

// hasValue reports whether a JSON field was sent with a value.
func hasValue(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
