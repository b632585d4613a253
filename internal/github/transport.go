package github

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/gregjones/httpcache"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxRedirects = 5
	// maxCacheBytes is for all installations together. Most answers are never asked for again once their turn has ended.
	maxCacheBytes = 2 << 20
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

type tokenKey struct{}

// withToken carries a token past the cache, which would otherwise store it and miss after each renewal.
func withToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}

// newCachingTransport makes conditional requests, which cost no quota when nothing has changed.
// Accounts must not share a cache.
func newCachingTransport(cache httpcache.Cache) http.RoundTripper {
	return &httpcache.Transport{
		Cache:               cache,
		Transport:           transportFunc(sendWithToken),
		MarkCachedResponses: true,
	}
}

func sendWithToken(req *http.Request) (*http.Response, error) {
	token, _ := req.Context().Value(tokenKey{}).(string)
	req = req.Clone(req.Context())
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	// GitHub lets an answer be reused for a minute, which would hide even our own writes.
	// Asking for max-age=0 is not enough: httpcache ignores it while GitHub's clock is ahead of ours.
	resp.Header.Set("Cache-Control", "no-store")
	if resp.StatusCode == http.StatusNotModified || resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "" {
		resp.Header.Set("Cache-Control", "no-cache")
	}
	resp.Header.Del("Last-Modified") // too coarse: it misses a second change within one second
	return resp, nil
}

// followRenames follows a renamed repository. Other redirects would take the token
// to another server, or turn a write into a read that seems to succeed.
func followRenames(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Response.StatusCode == http.StatusFound ||
		next.Method != first.Method || !sameOrigin(next.URL, first.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// accountCache is one account's own part of a cache whose room is shared.
type accountCache struct {
	shared *boundedCache
	prefix string
}

func (c accountCache) Get(key string) ([]byte, bool) { return c.shared.Get(c.prefix + key) }
func (c accountCache) Set(key string, answer []byte) { c.shared.Set(c.prefix+key, answer) }
func (c accountCache) Delete(key string)             { c.shared.Delete(c.prefix + key) }

// boundedCache is an httpcache.Cache that forgets the least recently used answers beyond a total size.
type boundedCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, []byte]
	free    int
}

func newBoundedCache(maxBytes int) *boundedCache {
	c := &boundedCache{free: maxBytes}
	c.entries = newLRU(math.MaxInt, func(_ string, answer []byte) { c.free += len(answer) })
	return c
}

func (c *boundedCache) Get(key string) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

func (c *boundedCache) Set(key string, answer []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, answer)
	for c.free -= len(answer); c.free < 0; {
		c.entries.RemoveOldest()
	}
}

func (c *boundedCache) Delete(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

func newLRU[K comparable, V any](size int, evicted func(K, V)) *simplelru.LRU[K, V] {
	cache, _ := simplelru.NewLRU(size, evicted) // fails only for a size below one
	return cache
}
