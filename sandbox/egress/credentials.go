package egress

import (
	"fmt"

	"github.com/agentfix/agentfix/config"
)

type credential struct {
	endpoint      endpoint
	authorization string
}

func parseCredentials(given []config.RegistryCredential) ([]credential, error) {
	var credentials []credential
	for _, c := range given {
		// No globs: whoever controls one matching name would receive the secret.
		e := splitHost(c.Host)
		if !e.valid() {
			return nil, fmt.Errorf("a registry credential needs one host or host:port, not %q", c.Host)
		}
		credentials = append(credentials, credential{e, c.Authorization})
	}
	return credentials, nil
}

// authorization returns the operator's header for a request, if any. A sandbox
// cannot have it sent across a network unencrypted just by asking for http: the
// operator must have named a port other than 443, or the host must be this one.
func (p *Proxy) authorization(scheme string, e endpoint) string {
	for _, c := range p.credentials {
		if c.endpoint.host != e.host {
			continue
		}
		named := c.endpoint.port == e.port && e.port != "443"
		usual := (c.endpoint.port == "" || c.endpoint.port == "443") && e.port == "443" && scheme == "https"
		if named || usual || c.endpoint.port == "" && e.isLoopback() {
			return c.authorization
		}
	}
	return ""
}
