package runs

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
)

// Refusal says why a call did nothing.
type Refusal struct {
	// Status is the HTTP status that fits.
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Field names the input at fault, if one is.
	Field string `json:"field,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

// Invalid refuses a field, with a sentence that goes on from its name.
func Invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Status: http.StatusBadRequest, Field: field, Message: field + " " + fmt.Sprintf(format, args...)}
}

func refuse(status int, field, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Redactor keeps the server's secrets out of all that leaves this package.
type Redactor struct{ publish.Redactor }

// Explain turns any error into what its caller may be told. A status of 500 or more is worth logging.
func (r Redactor) Explain(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*github.Error](err); ok {
		return refuse(http.StatusBadGateway, "", "%s", r.Redact(failure.Error()))
	}
	return refuse(http.StatusInternalServerError, "", "Something went wrong on the server. Its log has the cause.")
}

// redactAll cleans every string that can be reached from pointer, so that a field added later is covered too.
func (r Redactor) redactAll(pointer any) { r.redactValue(reflect.ValueOf(pointer)) }

func (r Redactor) redactValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString(r.Redact(v.String()))
		}
	case reflect.Pointer:
		r.redactValue(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			r.redactValue(v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				r.redactValue(field)
			}
		}
	default:
	}
}
