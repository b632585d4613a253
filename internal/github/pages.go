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
	return listPages(ctx, c, path, query, func(page []T) ([]T, bool) { return page, true })
}

// listPages reads pages of type P while pick, which takes the items from one, asks for more.
func listPages[P, T any](ctx context.Context, c *client, path string, query url.Values, pick func(P) (items []T, more bool)) ([]T, error) {
	if query == nil {
		query = url.Values{}
	}
	query.Set("per_page", strconv.Itoa(pageSize))
	var all []T
	for number := 1; number <= maxPages; number++ {
		if number > 1 {
			query.Set("page", strconv.Itoa(number))
		}
		page, rep, err := callWithReply[P](ctx, c, read(path+"?"+query.Encode()))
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
