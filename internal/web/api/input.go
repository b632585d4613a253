package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentfix/agentfix/internal/web/runs"
)

const maxBodyBytes = 1 << 20

// onlyParameters refuses what would be ignored, since a misspelt filter would pass for one that matches everything.
func onlyParameters(r *http.Request, known ...string) error {
	for name, values := range r.URL.Query() {
		if !slices.Contains(known, name) {
			return runs.Invalid(name, "is not a parameter of this route, which takes: %s.", strings.Join(known, ", "))
		}
		if len(values) > 1 {
			return runs.Invalid(name, "may be given only once.")
		}
	}
	return nil
}

// decode reads a body that is one JSON object with only known fields.
func decode(w http.ResponseWriter, r *http.Request, into any) error {
	// Some Windows programs start a file with a byte order mark.
	decoder := json.NewDecoder(unicode.UTF8BOM.NewDecoder().Reader(http.MaxBytesReader(w, r.Body, maxBodyBytes)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = errors.New("more follows")
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &runs.Refusal{Status: http.StatusRequestEntityTooLarge, Field: "body", Message: "The body is larger than 1 MB."}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field, _, _ := strings.Cut(wrong.Field, ".")
		return runs.Invalid(field, "holds a JSON %s where %s belongs.", wrong.Value, typeNames[wrong.Type.Kind()])
	}
	if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return runs.Invalid(strings.Trim(field, `"`), "is not a field of this request.")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return runs.Invalid("body", "must be one JSON object, but has an %s, at byte %d.", syntax, syntax.Offset)
	}
	return runs.Invalid("body", "must be one JSON object.")
}

var typeNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.Slice: "a list of strings",
}
