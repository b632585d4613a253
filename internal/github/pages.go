package github

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/gregjones/httpcache"
)

const (
	pageSize = 100
	maxPages = 200
)

// list reads every page of an endpoint that answers with an array.
func list[T any](ctx context.Context, c *client, path string, query url.Values) ([]T, error) {
	return collect(ctx, c, path, query, func(page []T) ([]T, bool) { return page, true })
}

// collect reads pages of type P while pick, which takes the items from one, asks for more.
func collect[P, T any](ctx context.Context, c *client, path string, query url.Values, pick func(P) (items []T, more bool)) ([]T, error) {
	if query == nil {
		query = url.Values{}
	}
	query.Set("per_page", strconv.Itoa(pageSize))
	var all []T
	for number := 1; number <= maxPages; number++ {
		if number > 1 {
			query.Set("page", strconv.Itoa(number))
		}
		req := read(path + "?" + query.Encode())
		rep, err := c.send(ctx, req)
		if err != nil {
			return nil, err
		}
		page, err := decode[P](req, rep)
		if err != nil {
			return nil, err
		}
		items, more := pick(page)
		all = append(all, items...)

		// A full page stays unchanged when another begins after it, so its cached Link header proves nothing.
		mayHaveGrown := len(items) == pageSize && rep.header.Get(httpcache.XFromCache) != ""
		if !more || rep.nextPage == 0 && !mayHaveGrown {
			return all, nil
		}
	}
	return nil, tooManyPages(path)
}

func tooManyPages(what string) error {
	return fmt.Errorf("reading %s: it has more than %d entries", what, maxPages*pageSize)
}
