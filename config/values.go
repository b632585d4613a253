package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/docker/go-units"
)

// parser reads one value, for a variable or for a key of the repository's
// file. Its error completes a sentence that starts with the setting's name.
type parser[T any] func(text string) (T, error)

// must returns a parser's error, "must be " and the rule, unless ok.
func must(ok bool, rule string) error {
	if ok {
		return nil
	}
	return errors.New("must be " + rule)
}

func verbatim(text string) (string, error) { return text, nil }

// headerValue refuses a key that was wrapped as it was pasted, which no request could carry.
func headerValue(text string) (string, error) {
	return text, must(!strings.ContainsFunc(text, unicode.IsControl), "on one line, with no control characters")
}

func oneOf(choices ...string) parser[string] {
	return func(text string) (string, error) {
		text = strings.ToLower(text)
		return text, must(slices.Contains(choices, text), "one of "+strings.Join(choices, ", "))
	}
}

// listOf reads values that commas or line breaks separate.
func listOf[T any](parse parser[T]) parser[[]T] {
	return func(text string) ([]T, error) {
		var list []T
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			value, err := parse(item)
			if err != nil {
				return nil, fmt.Errorf("is a list with commas, whose item %d %w", len(list)+1, err)
			}
			list = append(list, value)
		}
		return list, nil
	}
}

var digitGroups = regexp.MustCompile(`^\d{1,3}([,_]\d{3})+$`)

func count[T int | int64](text string) (T, error) {
	if digitGroups.MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "").Replace(text)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return T(n), must(err == nil && n > 0, "a whole number of 1 or more")
}

func amount(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	return n, err == nil && n >= 0 && !math.IsInf(n, 0)
}

func dollars(text string) (float64, error) {
	n, ok := amount(text)
	return n, must(ok && n > 0, "US dollars above 0, such as 5 or 2.50")
}

// duration refuses a bare number, which could as well be seconds as minutes.
func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	return d, must(err == nil && d >= 0, "a time with its unit, such as 90s, 30m or 1h30m")
}

func timeout(text string) (time.Duration, error) {
	d, err := duration(text)
	if err != nil {
		return 0, err
	}
	return d, must(d > 0, "longer than 0, such as 30m")
}

func size(text string) (int64, error) {
	n, err := units.RAMInBytes(text)
	return n, must(err == nil && n >= units.MiB, "a size of 1MB or more with its unit, such as 512MB or 8GB")
}

func webURL(text string) (string, error) {
	u, err := url.Parse(text)
	ok := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != ""
	return strings.TrimRight(text, "/"), must(ok, "a URL that starts with https:// or http://")
}

func postgresURL(text string) (string, error) {
	u, err := url.Parse(text)
	ok := err == nil && (u.Scheme == "postgres" || u.Scheme == "postgresql")
	return text, must(ok, "a URL such as postgres://user:password@host/database, or unset for SQLite")
}

func listenAddress(text string) (string, error) {
	_, port, _ := net.SplitHostPort(text)
	_, err := strconv.ParseUint(port, 10, 16)
	return text, must(err == nil, "an address and a port, such as 127.0.0.1:8080 or :8080")
}

// absolutePath expands "~", which no shell does for a value in a file.
func absolutePath(text string) (string, error) {
	if text == "~" || strings.HasPrefix(text, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, text[1:]), must(err == nil, "a full path, since this user has no home directory")
	}
	absolute, err := filepath.Abs(text)
	return absolute, must(err == nil && text != "", "a path")
}

var (
	identifier   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	hostPattern  = regexp.MustCompile(`^(?:[\w.*?-]+|\[[0-9a-f:.]+\])(?::(?:\d{1,5}|\*))?$`)
	ownerPattern = regexp.MustCompile(`^[^/\s@:]+(?:/[^/\s]+)?$`)
)

func variableName(text string) (string, error) {
	return text, must(identifier.MatchString(text), "the name of a variable, without its value")
}

func hostGlob(text string) (string, error) {
	text = strings.ToLower(text)
	return text, must(hostPattern.MatchString(text), "a host with no scheme or path, such as *.example.com or example.com:8443")
}

func ownerGlob(text string) (string, error) {
	_, err := path.Match(text, "")
	return text, must(err == nil && ownerPattern.MatchString(text), "an owner or owner/repository, such as acme or acme/api-*")
}

func repositoryGlob(text string) (string, error) {
	_, err := ownerGlob(text)
	return text, must(err == nil && strings.Contains(text, "/"), "an owner/repository, such as acme/shared or acme/lib-*")
}

func prices(text string) (Prices, error) {
	const form = "a list of MODEL=INPUT/OUTPUT or MODEL=INPUT/OUTPUT/CACHE_READ/CACHE_WRITE in US dollars per million tokens, such as my-model=3/15"
	table := Prices{}
	entries, _ := listOf(verbatim)(text)
	for _, entry := range entries {
		model, list, _ := strings.Cut(entry, "=")
		var rates []float64
		for figure := range strings.SplitSeq(list, "/") {
			rate, ok := amount(figure)
			if !ok {
				return nil, must(false, form)
			}
			rates = append(rates, rate)
		}
		if len(rates) == 2 {
			rates = append(rates, rates[0], rates[0])
		}
		if model = strings.TrimSpace(model); model == "" || len(rates) != 4 {
			return nil, must(false, form)
		}
		table[model] = Price{Input: rates[0], Output: rates[1], CacheRead: rates[2], CacheWrite: rates[3]}
	}
	return table, nil
}
