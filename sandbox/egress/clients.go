package egress

import (
	"bytes"
	"encoding/pem"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// Port is where, on a sandbox's own loopback, programs find the proxy.
const Port = 31280

const (
	pemFile  = "authority.pem"
	javaFile = "authority.jks"
	wgetFile = "wgetrc"
	// javaPassword is Java's customary one. The store holds no secret.
	javaPassword = "changeit"
	// firstOpenPort is the lowest that an unprivileged process can listen on.
	firstOpenPort = 1024
)

// File is something that a sandbox needs in order to trust the proxy.
type File struct {
	Name    string
	Content []byte
}

// Certificate returns the authority's certificate as PEM.
func (p *Proxy) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.authority.certificate.Raw})
}

// TrustFiles returns the authority's certificate in each form that toolchains read, for a sandbox to have in dir.
func (p *Proxy) TrustFiles(dir string) ([]File, error) {
	certificate := p.authority.certificate
	store, java := keystore.New(), new(bytes.Buffer)
	err := store.SetTrustedCertificateEntry("agentfix", keystore.TrustedCertificateEntry{
		CreationTime: certificate.NotBefore,
		Certificate:  keystore.Certificate{Type: "X.509", Content: certificate.Raw},
	})
	err = errors.Join(err, store.Store(java, []byte(javaPassword)))
	return []File{
		{pemFile, p.Certificate()},
		{javaFile, java.Bytes()},
		{wgetFile, []byte("ca_certificate = " + path.Join(dir, pemFile) + "\n")},
	}, err
}

// Env makes toolchains use the proxy and trust the TrustFiles that lie in dir.
func (p *Proxy) Env(dir string) []string {
	proxy := lang.Proxy{
		Host: "127.0.0.1", Port: strconv.Itoa(Port), Direct: p.directHosts(),
		PEMFile: path.Join(dir, pemFile), KeyStore: path.Join(dir, javaFile), KeyStorePassword: javaPassword,
	}
	var env []string
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	set("http://"+proxy.Host+":"+proxy.Port, "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
	set(strings.Join(proxy.Direct, ","), "no_proxy", "NO_PROXY")
	set(proxy.PEMFile, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
	set(path.Join(dir, wgetFile), "SYSTEM_WGETRC", "SYSTEM_WGET2RC")
	for _, language := range languages.All {
		if language.ProxyEnv != nil {
			env = append(env, language.ProxyEnv(proxy)...)
		}
	}
	return env
}

// Ports lists the loopback ports to listen on inside a sandbox: Port, and each
// port of the host's loopback that the operator listed or the repository's server has. Programs
// connect to those directly, which leaves the rest of the sandbox's loopback to its own servers.
func (s *Session) Ports() []int {
	ports := []int{Port}
	for _, entry := range s.named() {
		if port, ok := entry.mirroredPort(); ok && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// named lists the endpoints that may lie on the host's loopback.
func (s *Session) named() []pattern {
	return append(slices.Clip(s.proxy.operator), pattern(s.gitServer.at))
}

func (p pattern) mirroredPort() (int, bool) {
	port, err := strconv.ParseUint(p.port, 10, 16)
	return int(port), err == nil && port >= firstOpenPort && (p.host == "127.0.0.1" || p.host == "localhost")
}

// directHosts are the names by which a sandbox reaches itself, less any that
// the operator gave to the host in a way that Ports cannot express.
func (p *Proxy) directHosts() []string {
	return slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "sandbox"}, func(host string) bool {
		return slices.ContainsFunc(p.operator, func(entry pattern) bool {
			_, mirrored := entry.mirroredPort()
			return entry.host == host && !mirrored
		})
	})
}
