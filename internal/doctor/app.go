package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/github"
)

const (
	// GitHub's time comes in whole seconds, and takes a moment to arrive.
	noticeableSkew = 5 * time.Second
	// Two minutes ahead, GitHub refuses the App.
	dangerousSkew = 90 * time.Second

	reachGitHub = "Check GITHUB_SERVER_URL, the network and GitHub's status."
)

func (e *examination) examineApp(ctx context.Context) {
	finding, theirTime := e.checkKey(ctx)
	signedIn := e.note("key", finding)
	if theirTime.IsZero() {
		e.skip("GitHub has not told its time.", "clock")
	} else {
		e.note("clock", checkClock(time.Now().Truncate(time.Second).Sub(theirTime)))
	}
	manifest, err := github.OurManifest()
	if !signedIn || err != nil {
		e.skip("It needs the App's key.", "permissions", "events", "installations", "webhook")
		return
	}
	e.note("permissions", checkPermissions(manifest, e.registration))
	e.note("events", checkEvents(manifest, e.registration))
	e.note("installations", e.checkInstallations(ctx, manifest))
	e.note("webhook", e.checkWebhook(ctx))
}

func (e *examination) checkKey(ctx context.Context) (f Finding, theirTime time.Time) {
	if !e.Settings.GitHub.HasApp() {
		return fail("There is no GitHub App yet. Run `agentfix serve`, and open the link that it prints."), theirTime
	}
	if e.Settings.GitHub.AppID == 0 || e.Settings.GitHub.PrivateKey == "" {
		return e.failure(e.Settings.ValidateServer(), ""), theirTime
	}
	app, err := github.NewApp(e.Settings.GitHub)
	if err != nil {
		return e.failure(err, "Generate a new key on the App's settings page."), theirTime
	}
	e.registration, theirTime, err = app.Registration(ctx)
	switch {
	case github.Status(err) == http.StatusUnauthorized || github.IsNotFound(err):
		return e.failure(err, "Check the clock, and that GITHUB_APP_ID and the private key belong to the same App."), theirTime
	case err != nil:
		return e.failure(err, reachGitHub), theirTime
	}
	e.app = app
	return pass("GitHub knows it as the App %s of %s.", e.registration.Slug, e.registration.Owner.Login), theirTime
}

// checkClock takes how far this machine is ahead.
func checkClock(skew time.Duration) Finding {
	const remedy = "Turn on time synchronisation, as with `sudo timedatectl set-ntp true`."
	direction := "ahead of"
	if skew < 0 {
		direction = "behind"
	}
	switch skew = skew.Abs(); {
	case skew >= dangerousSkew:
		return fail("This machine's clock is %s %s GitHub's. %s", skew, direction, remedy)
	case skew >= noticeableSkew:
		return warn("This machine's clock is %s %s GitHub's, which still works. %s", skew, direction, remedy)
	}
	return pass("It is within %s of GitHub's.", noticeableSkew)
}

// lacking lists the wanted permissions that are not granted.
func lacking(wanted, granted map[string]string) (missing []string) {
	levels := []string{"read", "write", "admin"}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if slices.Index(levels, granted[name]) < slices.Index(levels, wanted[name]) {
			missing = append(missing, fmt.Sprintf("%s (%s)", name, wanted[name]))
		}
	}
	return missing
}

func checkPermissions(manifest github.Manifest, app github.Registration) Finding {
	if missing := lacking(manifest.Permissions, app.Permissions); missing != nil {
		return fail("The App lacks %s. Grant that under Permissions & events in its settings.", strings.Join(missing, ", "))
	}
	if extra := lacking(app.Permissions, manifest.Permissions); extra != nil {
		return warn("The App has more than it needs: %s. Take that away under Permissions & events in its settings.", strings.Join(extra, ", "))
	}
	return pass("The App has the %d of app.yml.", len(manifest.Permissions))
}

func checkEvents(manifest github.Manifest, app github.Registration) Finding {
	missing := slices.DeleteFunc(slices.Clone(manifest.Events), func(event string) bool { return slices.Contains(app.Events, event) })
	if len(missing) > 0 {
		return fail("The App does not get %s. Subscribe to that under Permissions & events in its settings.", strings.Join(missing, ", "))
	}
	return pass("The App gets the %d of app.yml.", len(manifest.Events))
}

func (e *examination) checkInstallations(ctx context.Context, manifest github.Manifest) Finding {
	installations, err := e.app.Installations(ctx)
	if err != nil {
		return e.failure(err, reachGitHub)
	}
	if len(installations) == 0 {
		return fail("The App is not installed anywhere. Install it at %s/installations/new.", e.registration.URL)
	}
	var working, troubles []string
	for _, in := range installations {
		account := cmp.Or(in.Account.Login, "an enterprise")
		switch missing := lacking(manifest.Permissions, in.Permissions); {
		case !in.SuspendedAt.IsZero():
			troubles = append(troubles, fmt.Sprintf("It is suspended on %s; undo that at %s.", account, in.URL))
		case missing != nil:
			troubles = append(troubles, fmt.Sprintf("%s has not granted %s; an owner can at %s.", account, strings.Join(missing, ", "), in.URL))
		default:
			working = append(working, account)
		}
	}
	if troubles != nil {
		return fail("%s", strings.Join(troubles, " "))
	}
	return pass("The App is installed on %s.", strings.Join(working, ", "))
}
