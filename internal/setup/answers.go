package setup

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
)

// answers are what the operator typed.
type answers struct {
	Organisation, PublicURL, Provider string
	// key is unexported, so that no page can show it.
	key string
}

// mistakes say what is wrong with each answer.
type mistakes struct{ Organisation, PublicURL, Key string }

var (
	accountName = regexp.MustCompile(`^(\w[\w-]{0,38})?$`)
	keyShape    = regexp.MustCompile(`^[!-~]*$`)
	// keySetting is what surrounds a key in a line of a shell or a .env file.
	keySetting = regexp.MustCompile(`^(export +)?(\w+_KEY=)?["']?|["']$`)
)

// readAnswers forgives what pasting adds. The operator's own settings win, as they will at every start.
func readAnswers(form url.Values, settings config.Settings) (a answers, m mistakes) {
	field := func(name string) string { return strings.TrimSpace(form.Get(name)) }
	a = answers{
		Organisation: strings.Trim(strings.TrimPrefix(field("organisation"), settings.GitHub.ServerURL), "@/"),
		PublicURL:    cmp.Or(settings.Server.PublicURL, strings.TrimRight(field("public_url"), "/")),
		Provider:     field("provider"),
		key:          keySetting.ReplaceAllString(field("key"), ""),
	}
	if !accountName.MatchString(a.Organisation) {
		m.Organisation = "Give the name as it stands in the organisation's address, such as acme."
	}
	m.PublicURL = checkPublicURL(a.PublicURL, settings.GitHub.ServerURL)
	_, _, noModel := settings.Models.Choose("")
	offered := offeredProviders(settings.Models)
	chosen := slices.IndexFunc(offered, func(p config.ProviderInfo) bool { return p.Name == a.Provider })
	switch {
	case a.key == "" && noModel == nil:
	case chosen < 0:
		m.Key = "Choose one of the providers."
	case a.key == "":
		m.Key = "Paste the provider's API key."
	case !keyShape.MatchString(a.key):
		m.Key = "This is not a key: it holds a space or an unusual character. Paste it again."
	case !offered[chosen].HasCustomURL(): // A gateway of the operator's may take any provider's key.
		m.Key = checkKeysProvider(a, settings.Models.Providers())
	}
	return a, m
}

// checkKeysProvider keeps one provider's key from being sent to another.
func checkKeysProvider(a answers, providers []config.ProviderInfo) (mistake string) {
	for _, p := range providers {
		if p.KeyPrefix != "" && strings.HasPrefix(a.key, p.KeyPrefix) && p.Name != a.Provider {
			return "This is a key of " + p.Title + ". Choose that provider, or paste another key."
		}
	}
	return ""
}

// offeredProviders are those that take a key, or only the operator's if that is one of them.
func offeredProviders(models config.Models) []config.ProviderInfo {
	providers := slices.DeleteFunc(models.Providers(), func(p config.ProviderInfo) bool { return !p.TakesKey() })
	if i := slices.IndexFunc(providers, func(p config.ProviderInfo) bool { return p.Name == models.Provider }); i >= 0 {
		return providers[i : i+1]
	}
	return providers
}

func checkPublicURL(address, gitHubURL string) (mistake string) {
	u, err := url.Parse(address)
	isGitHubCom := gitHubURL == config.Defaults().GitHub.ServerURL
	switch {
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "":
		return "Give a whole address, such as https://agentfix.example.com."
	case u.User != nil || u.Path != "" || strings.ContainsAny(address, "?#"):
		return "Give the address alone, with no path or password."
	case onThisMachine(address) && !onThisMachine(gitHubURL), onPrivateNetwork(u.Hostname()) && isGitHubCom:
		return "GitHub cannot reach this machine under that name. Use a public address, or a tunnel as described below."
	}
	return ""
}

func onPrivateNetwork(host string) bool {
	return net.ParseIP(host).IsPrivate() || strings.HasSuffix(host, ".local")
}

func onThisMachine(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() || net.ParseIP(u.Hostname()).IsUnspecified())
}
