package setup

import "testing"

func TestOnlyAnEnterpriseServerCanReachAPrivateAddress(t *testing.T) {
	for _, c := range []struct {
		address, gitHub string
		reaches         bool
	}{
		{"http://192.168.1.20:8080", "https://github.com", false},
		{"http://laptop.local:8080", "https://github.com", false},
		{"http://192.168.1.20:8080", "https://github.example.com", true},
		{"https://bot.example.com", "https://github.com", true},
	} {
		if mistake := checkPublicURL(c.address, c.gitHub); (mistake == "") != c.reaches {
			t.Errorf("%s from %s: %q", c.address, c.gitHub, mistake)
		}
	}
}
