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
)

// Port is where, on a sandbox's own loopback, programs find the proxy.
const Port = 31280

const (
	pemFile  = "authority.pem"
	javaFile = "authority.jks"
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

// TrustFiles returns the authority's certificate in each form that toolchains read.
func (p *Proxy) TrustFiles() ([]File, error) {
	certificate := p.authority.certificate
	store, java := keystore.New(), new(bytes.Buffer)
	err := store.SetTrustedCertificateEntry("agentfix", keystore.TrustedCertificateEntry{
		CreationTime: certificate.NotBefore,
		Certificate:  keystore.Certificate{Type: "X.509", Content: certificate.Raw},
	})
	err = errors.Join(err, store.Store(java, []byte(javaPassword)))
	return []File{
		{pemFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})},
		{javaFile, java.Bytes()},
	}, err
}

// Env makes toolchains use the proxy and trust the TrustFiles that lie in dir.
func (p *Proxy) Env(dir string) []string {
	port := strconv.Itoa(Port)
	direct := p.directHosts()
	var env []string
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	set("http://127.0.0.1:"+port, "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
	set(strings.Join(direct, ","), "no_proxy", "NO_PROXY")
	set(path.Join(dir, pemFile), "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "npm_config_cafile")
	set("1", "NODE_USE_ENV_PROXY")
	set("false", "npm_config_audit") // an audit is a POST, which would only be refused
	set(strings.Join([]string{
		"-Dhttp.proxyHost=127.0.0.1", "-Dhttp.proxyPort=" + port, "-Dhttps.proxyHost=127.0.0.1", "-Dhttps.proxyPort=" + port,
		"-Dhttp.nonProxyHosts=" + strings.ReplaceAll(strings.Join(direct, "|"), "::1", "[::1]"),
		"-Djavax.net.ssl.trustStore=" + path.Join(dir, javaFile), "-Djavax.net.ssl.trustStorePassword=" + javaPassword,
		"-Daether.connector.http.useSystemProperties=true", // Maven 3.9
	}, " "), "JAVA_TOOL_OPTIONS")
	return env
}

// Ports lists the loopback ports to listen on inside a sandbox: Port, and each
// port of the host's loopback that the operator listed. Programs connect to those
// directly, which leaves the rest of the sandbox's loopback to its own servers.
func (p *Proxy) Ports() []int {
	ports := []int{Port}
	for _, entry := range p.operator {
		if port, ok := entry.mirroredPort(); ok && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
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
