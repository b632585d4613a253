package hubtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/agentfix/agentfix/internal/localhub"
)

// byID is where GitHub redirects a renamed repository. The description has those paths by name only.
var byID = regexp.MustCompile(`^/repositories/\d+`)

// Check holds one request to the REST API, and its reply, to the description.
func Check(request localhub.Request) error {
	if request.Status == http.StatusNotImplemented && !request.Injected {
		return fmt.Errorf("%s %s: the local GitHub does not have it: %s", request.Method, request.Path, request.Body)
	}
	path, isREST := strings.CutPrefix(request.Path, localhub.APIPath)
	if !isREST {
		return nil
	}
	if err := check(request, byID.ReplaceAllString(path, "/repos/owner/name")); err != nil {
		return fmt.Errorf("%s %s: %w", request.Method, path, err)
	}
	return nil
}

func check(request localhub.Request, path string) error {
	d, err := readDescription()
	if err != nil {
		return err
	}
	template, parameters := d.match(path)
	if template == "" {
		return errors.New("GitHub has no such path")
	}
	doc, err := d.load(template)
	if err != nil {
		return err
	}
	item := doc.Paths.Value(template)
	operation := item.GetOperation(request.Method)
	if operation == nil {
		return errors.New("GitHub has no such method on that path")
	}
	for name := range request.Query {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("GitHub has no query parameter %q there", name)
		}
	}

	options := &openapi3filter.Options{SkipSettingDefaults: true}
	options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return fmt.Sprintf("at /%s: %s", strings.Join(err.JSONPointer(), "/"), err.Reason)
	})
	input := &openapi3filter.RequestValidationInput{
		Request: &http.Request{
			Method: request.Method, URL: &url.URL{Path: path, RawQuery: request.Query.Encode()}, Header: request.Header.Clone(),
			Body: io.NopCloser(bytes.NewReader(request.Body)), ContentLength: int64(len(request.Body)),
		},
		PathParams: parameters,
		Route:      &routers.Route{Spec: doc, Path: template, PathItem: item, Method: request.Method, Operation: operation},
		Options:    options,
	}
	if err := openapi3filter.ValidateRequest(context.Background(), input); err != nil {
		return fmt.Errorf("the request breaks GitHub's description: %w", err)
	}
	if request.Injected {
		return nil
	}

	// The description lists every way to succeed, but not every refusal.
	options.IncludeResponseStatus = request.Status < http.StatusMultipleChoices
	err = openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: options,
		Status: request.Status, Header: request.ReplyHeader, Body: io.NopCloser(bytes.NewReader(request.Reply)),
	})
	if err != nil {
		return fmt.Errorf("the reply (%d) breaks GitHub's description: %w", request.Status, err)
	}
	return nil
}
