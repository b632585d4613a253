package web

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTheWayOnFromSigningInStaysOnThisSite(t *testing.T) {
	home := &url.URL{Scheme: "https", Host: "agentfix.example.com"}
	// Browsers drop tabs and line breaks from an address, and read a backslash as a slash.
	asABrowser := strings.NewReplacer("\t", "", "\n", "", `\`, "/")
	pieces := rapid.SampledFrom([]string{"/", `\`, "\t", "\n", " ", ".", "@", "?", "%2f", "https:", "other.example"})
	rapid.Check(t, func(t *rapid.T) {
		path := localPath(strings.Join(rapid.SliceOf(pieces).Draw(t, "next"), ""))
		if target, err := home.Parse(asABrowser.Replace(path)); err != nil || target.Host != home.Host {
			t.Fatalf("%q leads to %v (%v)", path, target, err)
		}
	})
}
