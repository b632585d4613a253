package config

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Secrets returns every secret value, longest first, for redaction.
func (s Settings) Secrets() []string {
	secrets := []string{s.GitHub.PrivateKey, s.GitHub.WebhookSecret, s.GitHub.ClientSecret, s.GitHub.Token, s.Server.APIToken}
	addresses := []string{s.Server.DatabaseURL}
	for _, p := range s.Models.Providers() {
		secrets, addresses = append(secrets, p.settings.APIKey), append(addresses, p.settings.BaseURL)
	}
	for _, credential := range s.Sandbox.RegistryCredentials {
		_, withoutScheme, _ := strings.Cut(credential.Authorization, " ")
		secrets = append(secrets, credential.Authorization, withoutScheme)
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil {
			password, _ := u.User.Password()
			_, escaped, _ := strings.Cut(u.User.String(), ":")
			secrets = append(secrets, password, escaped, u.Query().Get("password"))
		}
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	slices.Sort(secrets)
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(secrets)
}

var secretName = regexp.MustCompile(`(?i)(TOKEN|SECRETS?|PASSWORD|PASSWD|CREDENTIALS?|APIKEY|(^|_)(KEY|PAT|AUTH))(_|$)|^AGENTFIX_DATABASE_URL$`)

// checkSandboxEnv refuses to pass in a variable that is named like a secret or holds one of ours.
func (s Settings) checkSandboxEnv() error {
	// A shorter secret, such as the placeholder key of a local model, turns up in values by chance.
	const minSecretLength = 8
	var refusals []error
	for _, name := range s.Sandbox.Env {
		holds := func(secret string) bool {
			return len(secret) >= minSecretLength && strings.Contains(os.Getenv(name), secret)
		}
		if secretName.MatchString(name) || slices.ContainsFunc(s.Secrets(), holds) {
			refusals = append(refusals, fmt.Errorf(
				"AGENTFIX_SANDBOX_ENV names %s, which looks like a secret that the model could then read: remove it, and use AGENTFIX_REGISTRY_CREDENTIALS for a private registry", name))
		}
	}
	return errors.Join(refusals...)
}

func registryCredential(text string) (RegistryCredential, error) {
	host, authorization, _ := strings.Cut(text, "=")
	host, err := hostGlob(strings.TrimSpace(host))
	credential := RegistryCredential{Host: host, Authorization: strings.TrimSpace(authorization)}
	exact := err == nil && !strings.ContainsAny(host, "*?")
	return credential, must(exact && credential.Authorization != "", "HOST=AUTHORIZATION with no glob, such as npm.example.com=Bearer TOKEN")
}

var pemParts = regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]+-----)(.*?)(-----END [A-Z ]+-----)`)

// privateKey returns clean PEM, even if its line breaks were escaped or became spaces.
func privateKey(text string) (string, error) {
	const rule = "the App's RSA private key: the whole .pem file from its settings page, from -----BEGIN to the end"
	parts := pemParts.FindStringSubmatch(strings.NewReplacer(`\n`, "\n", `\r`, "").Replace(text))
	if parts == nil {
		return "", must(false, rule)
	}
	block, _ := pem.Decode([]byte(parts[1] + "\n" + strings.Join(strings.Fields(parts[2]), "") + "\n" + parts[3]))
	if block == nil || !isRSAKey(block.Bytes) {
		return "", must(false, rule)
	}
	return string(pem.EncodeToMemory(block)), nil
}

func isRSAKey(der []byte) bool {
	if _, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return true
	}
	key, _ := x509.ParsePKCS8PrivateKey(der)
	_, ok := key.(*rsa.PrivateKey)
	return ok
}

func privateKeyFile(path string) (string, error) {
	if pemParts.MatchString(path) {
		return "", errors.New("must be a path: put the key itself in GITHUB_APP_PRIVATE_KEY")
	}
	path, err := absolutePath(path)
	if err != nil {
		return "", err
	}
	text, err := readFileText(path)
	if err != nil {
		return "", fmt.Errorf("must name a readable file: %w", err)
	}
	return privateKey(text)
}
