package egress

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// gitHosts serve anyone's repositories.
var gitHosts = []string{
	"github.com", "gist.github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "git.sr.ht", "gitea.com", "gitee.com",
	"gitlab.freedesktop.org", "gitlab.gnome.org", "invent.kde.org", "salsa.debian.org", "git.kernel.org", "git.savannah.gnu.org",
}

// fileHosts serve their archives and release files.
var fileHosts = []string{
	"api.github.com", "codeload.github.com", "*.githubusercontent.com", "*.googlesource.com",
	"api.bitbucket.org", "bbuseruploads.s3.amazonaws.com",
}

// serverSubdomains are where GitHub Enterprise Server keeps files, when it isolates subdomains.
var serverSubdomains = []string{"codeload.", "raw.", "media.", "objects."}

// gitServer is where the sandbox's own repository lives. The zero value is nowhere.
type gitServer struct {
	scheme string
	at     endpoint
	// root is the path above the owners' names, with a final slash.
	root string
}

// serverOf takes the URL of a repository.
func serverOf(repository string) gitServer {
	u, err := url.Parse(repository)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || !endpointOf(u).valid() {
		return gitServer{}
	}
	return gitServer{u.Scheme, endpointOf(u), strings.TrimSuffix(path.Dir(path.Dir(u.Path)), "/") + "/"}
}

func (s gitServer) serves(e endpoint) bool {
	prefix, ok := strings.CutSuffix(e.host, s.at.host)
	return s.scheme != "" && ok && e.port == s.at.port && (prefix == "" || slices.Contains(serverSubdomains, prefix))
}

var repositoryName = regexp.MustCompile(`^[\w-][\w.-]*/[\w.-]*[\w-]$`)

// repositoryOf returns "owner/name" for a git fetch from this server, and nothing for any other request.
func (s gitServer) repositoryOf(u *url.URL) string {
	location, isFetch := fetchedRepository(u)
	name, inside := strings.CutPrefix(location, s.root)
	if !isFetch || !inside || u.Scheme != s.scheme || endpointOf(u) != s.at || !repositoryName.MatchString(name) {
		return ""
	}
	return name
}

// fetchedRepository returns the path of the repository that a request of git's asks for.
func fetchedRepository(u *url.URL) (location string, ok bool) {
	switch u.RawQuery {
	case "service=git-upload-pack":
		location, ok = strings.CutSuffix(u.Path, "/info/refs")
	case "":
		location, ok = strings.CutSuffix(u.Path, "/git-upload-pack")
	}
	return strings.TrimSuffix(location, ".git"), ok && u.RawPath == ""
}

// GitEnv has git use the web for the SSH and git:// addresses of the git hosts, since nothing else gets out.
func (s *Session) GitEnv() []string {
	var settings []string
	rewrite := func(host, web string) {
		for _, form := range []string{"git@HOST:", "git@HOST:/", "git://HOST/", "ssh://HOST/", "ssh://git@HOST/", "ssh://git@HOST:22/", "git+ssh://git@HOST/"} {
			settings = append(settings, "'url."+web+"/.insteadOf="+strings.Replace(form, "HOST", host, 1)+"'")
		}
	}
	if own := s.gitServer; own.scheme != "" {
		rewrite(own.at.host, own.scheme+"://"+strings.TrimSuffix(own.at.address(), ":"+defaultPort(own.scheme)))
	}
	for _, host := range gitHosts {
		if host != s.gitServer.at.host {
			rewrite(host, "https://"+host)
		}
	}
	// This is how git itself passes settings on. Unlike GIT_CONFIG_COUNT, it works in every version, and nobody else sets it.
	return []string{"GIT_CONFIG_PARAMETERS=" + strings.Join(settings, " ")}
}
