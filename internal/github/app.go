package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/agentfix/agentfix/config"
)

const (
	// GitHub refuses a JWT that was issued in its future, has expired, or lasts beyond ten minutes.
	// These two leave room for a clock that is wrong either way.
	jwtBackdate = 2 * time.Minute
	jwtLife     = 5 * time.Minute

	maxCachedTokens = 4096
)

// App is a GitHub App. It is safe for concurrent use.
type App struct {
	settings config.GitHub
	client   *client
	info     atomic.Pointer[AppInfo]

	mu        sync.Mutex
	answers   *boundedCache
	tokens    *simplelru.LRU[tokenScope, *installationTokens]
	throttles map[int64]*throttle
}

// AppInfo says who an App is.
type AppInfo struct {
	ID    int64  `json:"id"`
	Slug  string `json:"slug"`
	Owner User   `json:"owner"`
	// URL is the App's public page.
	URL string `json:"html_url"`
}

// BotLogin is the account under which the App acts.
func (i AppInfo) BotLogin() string { return i.Slug + "[bot]" }

// NewApp checks the key. It sends nothing.
func NewApp(settings config.GitHub) (*App, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(settings.PrivateKey))
	if err != nil {
		return nil, fmt.Errorf("reading the App's private key: %w", err)
	}
	signer := lenientSigner{ghinstallation.NewRSASigner(jwt.SigningMethodRS256, key)}
	signing, err := ghinstallation.NewAppsTransportWithOptions(http.DefaultTransport, settings.AppID, ghinstallation.WithSigner(signer))
	if err != nil {
		return nil, fmt.Errorf("setting up App authentication: %w", err)
	}
	transport := transportFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context()) // ghinstallation edits the request, and adds an Accept of its own
		req.Header.Del("Accept")
		return signing.RoundTrip(req)
	})
	return &App{
		settings:  settings,
		client:    newClient(settings, transport, fixedToken(""), defaultTiming),
		answers:   newBoundedCache(maxCacheBytes),
		tokens:    newLRU[tokenScope, *installationTokens](maxCachedTokens, nil),
		throttles: map[int64]*throttle{},
	}, nil
}

// lenientSigner widens ghinstallation's window, which a clock that is 30 seconds fast already misses.
type lenientSigner struct{ ghinstallation.Signer }

func (s lenientSigner) Sign(claims jwt.Claims) (string, error) {
	if registered, ok := claims.(*jwt.RegisteredClaims); ok {
		now := time.Now()
		registered.IssuedAt = jwt.NewNumericDate(now.Add(-jwtBackdate))
		registered.ExpiresAt = jwt.NewNumericDate(now.Add(jwtLife))
	}
	return s.Signer.Sign(claims)
}

// Info asks GitHub who the App is, and remembers the answer.
func (a *App) Info(ctx context.Context) (AppInfo, error) {
	if known := a.info.Load(); known != nil {
		return *known, nil
	}
	info, err := callAsApp[AppInfo](ctx, a, read("app"))
	if err == nil {
		a.info.Store(&info)
	}
	return info, err
}

// InstallationID finds the installation that covers a repository now. With none, the error is [IsNotFound].
func (a *App) InstallationID(ctx context.Context, owner, name string) (int64, error) {
	installation, err := callAsApp[struct {
		ID int64 `json:"id"`
	}](ctx, a, read(repoPath(owner, name)+"/installation"))
	return installation.ID, err
}

// Repo returns a client whose tokens open that one repository. It is cheap: tokens and cached answers
// outlive it. With a repoID of zero, tokens are narrowed by name.
func (a *App) Repo(installationID, repoID int64, owner, name string) *Repo {
	key := tokenScope{installationID: installationID, repoID: repoID}
	if repoID == 0 {
		key.repoName = name
	}
	return a.repo(key, owner, name)
}

// ReadOnlyRepo returns a client whose tokens only read the contents of that one repository.
func (a *App) ReadOnlyRepo(installationID int64, owner, name string) *Repo {
	return a.repo(tokenScope{installationID: installationID, repoName: name, readOnly: true}, owner, name)
}

func (a *App) repo(key tokenScope, owner, name string) *Repo {
	installationID := key.installationID
	a.mu.Lock()
	defer a.mu.Unlock()
	transport := newCachingTransport(accountCache{a.answers, fmt.Sprint(installationID, " ")})
	tokens, ok := a.tokens.Get(key)
	if !ok {
		tokens = &installationTokens{app: a, scope: key, lock: make(chan struct{}, 1)}
		a.tokens.Add(key, tokens)
	}
	client := newClient(a.settings, transport, tokens, a.client.timing)
	if shared, ok := a.throttles[installationID]; ok {
		client.throttle = shared
	}
	a.throttles[installationID] = client.throttle
	return &Repo{Owner: owner, Name: name, settings: a.settings, client: client}
}

// callAsApp is call, but names a wrong clock when that may be why GitHub refused the App.
func callAsApp[T any](ctx context.Context, a *App, req request) (T, error) {
	value, rep, err := callWithReply[T](ctx, a.client, req)
	if e, ok := errors.AsType[*Error](err); ok && e.Status == http.StatusUnauthorized {
		theirs, err := http.ParseTime(rep.header.Get("Date"))
		if skew := time.Since(theirs).Abs(); err == nil && skew > time.Minute {
			e.Message += fmt.Sprintf(" (this machine's clock is %s away from GitHub's)", skew.Round(time.Second))
		}
	}
	return value, err
}
