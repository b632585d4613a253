package egress

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/config"
)

func TestOnlyInternetAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "8.8.8.8 151.101.0.223 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 " +
			"168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1%eth0 ff02::1 ::7f00:1 2002:7f00:1::",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := isPublic(netip.MustParseAddr(address)); got != want {
				t.Errorf("isPublic(%s) = %v", address, got)
			}
		}
	}
}

func TestWrappingAnAddressInIPv6ChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := netip.AddrFrom4([4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address")))
		for _, prefix := range []string{"::ffff:", "64:ff9b::"} {
			if wrapped := netip.MustParseAddr(prefix + plain.String()); isPublic(wrapped) != isPublic(plain) {
				t.Fatalf("%s and %s are judged differently", plain, wrapped)
			}
		}
	})
}

func TestWhoMayReachWhat(t *testing.T) {
	proxy := newProxy(t, Options{
		AllowHosts:  []string{"*.corp.test", "Mirror.test:8443", "[::1]:9000", "*:7000"},
		Credentials: []config.RegistryCredential{{Host: "private.test", Authorization: "secret"}},
	})
	repository, err := parsePatterns([]string{"*.example.test", "10.0.0.1"})
	must(t, err)
	for address, want := range map[string]access{
		"pypi.org:443": registry, "PyPI.org.:443": registry, "private.test:443": registry,
		"pypi.org:22": refused, "pypi.org.evil.test:443": refused, "upload.pypi.org:443": refused, "github.com:443": refused,
		"a.b.corp.test:8080": listed, "mirror.test:8443": listed, "[::1]:9000": listed,
		"corp.test:443": refused, "evilcorp.test:443": refused, "mirror.test:443": refused, "a`b.corp.test:443": refused,
		"cdn.example.test:443": public, "10.0.0.1:80": public, "anything.test:7000": public,
	} {
		if got := proxy.access(splitHost(address), repository); got != want {
			t.Errorf("%s has access %d, want %d", address, got, want)
		}
	}
}

func TestMalformedEntriesAreNamed(t *testing.T) {
	for _, entry := range []string{"", "https://example.test", "example.test/path", "a b", "example.test:http"} {
		if _, err := New(Options{AllowHosts: []string{entry}}); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", entry)) {
			t.Errorf("%q gave %v", entry, err)
		}
	}
	if _, err := New(Options{Credentials: []config.RegistryCredential{{Host: "*.example.test"}}}); err == nil {
		t.Error("a credential for a glob was accepted")
	}
}

func TestCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	proxy := newProxy(t, Options{Credentials: []config.RegistryCredential{
		{Host: "private.test", Authorization: "one"}, {Host: "plain.test:8081", Authorization: "two"},
	}})
	for request, want := range map[string]string{
		"https private.test:443": "one", "http plain.test:8081": "two",
		"http private.test:80": "", "http private.test:443": "", "https private.test:8443": "",
		"https sub.private.test:443": "", "https plain.test:443": "",
	} {
		scheme, address, _ := strings.Cut(request, " ")
		if got := proxy.authorization(scheme, splitHost(address)); got != want {
			t.Errorf("%s gets %q, want %q", request, got, want)
		}
	}
}

func TestLoopbackStaysTheSandboxsOwnUnlessListed(t *testing.T) {
	for _, test := range []struct {
		entry  string
		ports  []int
		direct bool
	}{
		{"mirror.test:3000", []int{Port}, true},
		{"127.0.0.1:3000", []int{Port, 3000}, true},
		{"127.0.0.1:80", []int{Port}, false},
		{"127.0.0.1", []int{Port}, false},
	} {
		proxy := newProxy(t, Options{AllowHosts: []string{test.entry}})
		hosts := proxy.directHosts()
		if !slices.Equal(open(t, proxy).Ports(), test.ports) || slices.Contains(hosts, "127.0.0.1") != test.direct || !slices.Contains(hosts, "localhost") {
			t.Errorf("%s gives ports %v and no_proxy %v", test.entry, open(t, proxy).Ports(), hosts)
		}
	}
}

func TestJavasStoreTrustsTheAuthority(t *testing.T) {
	proxy := newProxy(t, Options{})
	files, err := proxy.TrustFiles("/trust")
	must(t, err)
	store := keystore.New()
	must(t, store.Load(bytes.NewReader(files[1].Content), []byte(javaPassword)))
	entry, err := store.GetTrustedCertificateEntry(store.Aliases()[0])
	must(t, err)
	root, err := x509.ParseCertificate(entry.Certificate.Content)
	must(t, err)
	issued, err := proxy.authority.issue(endpoint{"example.test", "443"})
	must(t, err)
	leaf, err := x509.ParseCertificate(issued.Certificate[0])
	must(t, err)
	must(t, leaf.CheckSignatureFrom(root))
	must(t, leaf.VerifyHostname("example.test"))
}
