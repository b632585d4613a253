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

type provider struct{ Name, Title string }

var (
	providers   = []provider{{"anthropic", "Anthropic"}, {"openai", "OpenAI"}, {"openrouter", "OpenRouter"}}
	accountName = regexp.MustCompile(`^(\w[\w-]{0,38})?$`)
	keyShape    = regexp.MustCompile(`^[!-~]*$`)
)

// readAnswers forgives what pasting adds. The operator's own settings win, as they will at every start.
func readAnswers(form url.Values, settings config.Settings) (a answers, m mistakes) {
	field := func(name string) string { return strings.TrimSpace(form.Get(name)) }
	a = answers{
		Organisation: strings.Trim(strings.TrimPrefix(field("organisation"), settings.GitHub.ServerURL), "@/"),
		PublicURL:    cmp.Or(settings.Server.PublicURL, strings.TrimRight(field("public_url"), "/")),
		Provider:     field("provider"),
		key:          field("key"),
	}
	if !accountName.MatchString(a.Organisation) {
		m.Organisation = "Give the name as it stands in the organisation's address, such as acme."
	}
	m.PublicURL = checkPublicURL(a.PublicURL, settings.GitHub.ServerURL)
	_, _, noModel := settings.Models.Choose("")
	switch {
	case a.key == "" && noModel == nil:
	case !slices.ContainsFunc(offered(settings.Models), func(p provider) bool { return p.Name == a.Provider }):
		m.Key = "Choose one of the providers."
	case a.key == "":
		m.Key = "Paste the provider's API key."
	case !keyShape.MatchString(a.key):
		m.Key = "This is not a key: it holds a space or an unusual character. Paste it again."
	}
	return a, m
}

// offered leaves only the operator's provider, if there is one.
func offered(models config.Models) []provider {
	if i := slices.IndexFunc(providers, func(p provider) bool { return p.Name == models.Provider }); i >= 0 {
		return providers[i : i+1]
	}
	return providers
}

func checkPublicURL(address, gitHubURL string) (mistake string) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "":
		return "Give a whole address, such as https://agentfix.example.com."
	case u.User != nil || u.Path != "" || strings.ContainsAny(address, "?#"):
		return "Give the address alone, with no path or password."
	case onThisMachine(address) && !onThisMachine(gitHubURL):
		return "GitHub cannot reach this machine under that name. Use a public address, or a tunnel as described below."
	}
	return ""
}

func onThisMachine(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() || net.ParseIP(u.Hostname()).IsUnspecified())
}
