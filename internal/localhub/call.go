package localhub

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"
)

// GitHub's limits.
const (
	defaultPageSize = 30
	maxPageSize     = 100
	maxBodyChars    = 65536
	maxTitleChars   = 256
)

// call is one request to the API, with what its path names. The hub is locked while it lasts.
type call struct {
	*Hub
	req   *http.Request
	body  []byte
	token *token

	repo          *Repo
	issue         *Issue
	comment       *Comment
	reviewComment *reviewComment
	account       *User
}

func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.req.PathValue(name), 10, 64) // zero names nothing
	return id
}

func (c *call) decode(into any) bool { return json.Unmarshal(c.body, into) == nil }

// withBody decodes the request's body for a handler.
func withBody[T any](handle func(*call, T) *response) func(*call) *response {
	return func(c *call) *response {
		var body T
		if !c.decode(&body) {
			return badJSON()
		}
		return handle(c, body)
	}
}

func (c *call) actor() string { return c.token.user.Login }

// response is a reply of the API.
type response struct {
	status int
	header http.Header
	body   any
	// version also goes into the ETag.
	version int
}

// htmlBody is a body that is HTML, not JSON.
type htmlBody string

func ok(body any) *response { return &response{status: http.StatusOK, body: body} }

func created(body any) *response { return &response{status: http.StatusCreated, body: body} }

// refuse is GitHub's form of an error. The details say what is wrong with each field.
func refuse(status int, message string, details ...object) *response {
	body := object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(status)}
	if details != nil {
		body["errors"] = details
	}
	return &response{status: status, body: body}
}

func notFound() *response { return refuse(http.StatusNotFound, "Not Found") }

func unauthenticated() *response { return refuse(http.StatusUnauthorized, "Requires authentication") }

func unprocessable(message string) *response { return refuse(http.StatusUnprocessableEntity, message) }

func badJSON() *response { return refuse(http.StatusBadRequest, "Problems parsing JSON") }

// invalid is a 422 about one field. Without a message it says only that the field is invalid.
func invalid(field, message string) *response {
	detail := object{"field": field, "code": "invalid"}
	if message != "" {
		detail = object{"field": field, "code": "custom", "message": message}
	}
	return validationFailed(detail)
}

func validationFailed(detail object) *response {
	return refuse(http.StatusUnprocessableEntity, "Validation Failed", detail)
}

// checkLength refuses a field with too many characters.
func checkLength(field, text string, limit int) *response {
	if utf8.RuneCountInString(text) > limit {
		return invalid(field, fmt.Sprintf("%s is too long (maximum is %d characters)", field, limit))
	}
	return nil
}

// checkRequired is checkLength for a field that may not be blank.
func checkRequired(field, text string, limit int) *response {
	if strings.TrimSpace(text) == "" {
		return invalid(field, field+" cannot be blank")
	}
	return checkLength(field, text, limit)
}

func (a *response) write(w http.ResponseWriter, req *http.Request) {
	var body []byte
	contentType := "application/json; charset=utf-8"
	if text, isHTML := a.body.(htmlBody); isHTML {
		body, contentType = []byte(text), "text/html; charset=utf-8"
	} else if a.body != nil {
		body = encode(a.body)
	}
	if a.status == http.StatusOK && req.Method == http.MethodGet {
		etag := fmt.Sprintf(`W/"%x%d"`, sha256.Sum256(body), a.version)
		w.Header().Set("ETag", etag)
		w.Header().Set("Cache-Control", "private, max-age=60, s-maxage=60")
		w.Header().Set("Vary", "Accept, Authorization")
		if req.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	maps.Copy(w.Header(), a.header)
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(a.status)
	_, _ = w.Write(body) // into memory
}

// SetPageSize lowers the most that one page holds, so that a few items fill several.
func (h *Hub) SetPageSize(size int) {
	defer h.lockToChange()()
	h.pageSize = size
}

// queryInt is zero for a parameter that is missing or is no positive number.
func (c *call) queryInt(name string) int {
	n, _ := strconv.Atoi(c.req.URL.Query().Get(name))
	return max(n, 0)
}

func (c *call) perPage() int { return min(cmp.Or(c.queryInt("per_page"), defaultPageSize), c.pageSize) }

// link is an entry of a Link header: this request, with another value for one parameter.
func (c *call) link(relation, parameter string, value int) string {
	query := c.req.URL.Query()
	query.Set(parameter, strconv.Itoa(value))
	return fmt.Sprintf(`<%s%s?%s>; rel="%s"`, c.URL, c.req.URL.Path, query.Encode(), relation)
}

// pageIn is page for the lists that come in an envelope, under key and beside their total count.
func pageIn[T any](c *call, envelope object, key string, items []T, render func(T) object) *response {
	a := page(c, items, render)
	a.body = envelope.with(object{key: a.body, "total_count": len(items)})
	return a
}

// page answers with the page that c asks for.
func page[T any](c *call, items []T, render func(T) object) *response {
	size, number := c.perPage(), max(c.queryInt("page"), 1)
	last := (len(items) + size - 1) / size

	start := min(number-1, last) * size
	a := ok(each(items[min(start, len(items)):min(start+size, len(items))], render))
	if size < c.queryInt("per_page") {
		a.version = last // a client cannot tell that so short a page is full, and may now have a successor
	}
	var links []string
	if number < last {
		links = append(links, c.link("next", "page", number+1), c.link("last", "page", last))
	}
	if number > 1 {
		links = append(links, c.link("prev", "page", number-1), c.link("first", "page", 1))
	}
	if links != nil {
		a.header = http.Header{"Link": {strings.Join(links, ", ")}}
	}
	return a
}
