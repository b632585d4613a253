package doctor

import (
	"cmp"
	"context"
	"fmt"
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

	networkRemedy = "Check GITHUB_SERVER_URL, the network and GitHub's status."
)

func (c *checker) checkApp(ctx context.Context) {
	finding, theirTime := c.checkKey(ctx)
	signedIn := c.record("key", finding)
	if theirTime.IsZero() {
		c.skip("GitHub has not told its time.", "clock")
	} else {
		c.record("clock", checkClock(time.Now().Truncate(time.Second).Sub(theirTime)))
	}
	manifest, err := github.OurManifest()
	if !signedIn || err != nil {
		c.skip("It needs the App's key.", "permissions", "events", "installations", "webhook")
		return
	}
	c.record("permissions", checkPermissions(manifest, c.registration))
	c.record("events", checkEvents(manifest, c.registration))
	c.record("installations", c.checkInstallations(ctx, manifest))
	c.record("webhook", c.checkWebhook(ctx))
}

func (c *checker) checkKey(ctx context.Context) (f Finding, theirTime time.Time) {
	if !c.Settings.GitHub.HasApp() {
		return fail("There is no GitHub App yet. Run `agentfix serve`, and open the link that it prints."), theirTime
	}
	if c.Settings.GitHub.AppID == 0 || c.Settings.GitHub.PrivateKey == "" {
		return c.failure(c.Settings.ValidateServer(), ""), theirTime
	}
	app, err := github.NewApp(c.Settings.GitHub)
	if err != nil {
		return c.failure(err, "Generate a new key on the App's settings page."), theirTime
	}
	c.registration, theirTime, err = app.Registration(ctx)
	switch {
	case github.Status(err) == http.StatusUnauthorized || github.IsNotFound(err):
		return c.failure(err, "Check the clock, and that GITHUB_APP_ID and the private key belong to the same App."), theirTime
	case err != nil:
		return c.failure(err, networkRemedy), theirTime
	}
	c.app = app
	return pass("GitHub knows it as the App %s of %s.", c.registration.Slug, c.registration.Owner.Login), theirTime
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

func checkPermissions(manifest github.Manifest, app github.Registration) Finding {
	if missing := github.LackingPermissions(manifest.Permissions, app.Permissions); missing != nil {
		return fail("The App lacks %s. Grant that under Permissions & events in its settings.", strings.Join(missing, ", "))
	}
	if extra := github.LackingPermissions(app.Permissions, manifest.Permissions); extra != nil {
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

func (c *checker) checkInstallations(ctx context.Context, manifest github.Manifest) Finding {
	installations, err := c.app.Installations(ctx)
	if err != nil {
		return c.failure(err, networkRemedy)
	}
	if len(installations) == 0 {
		return fail("The App is not installed anywhere. Install it at %s/installations/new.", c.registration.URL)
	}
	var working, problems []string
	for _, in := range installations {
		account := cmp.Or(in.Account.Login, "an enterprise")
		switch missing := github.LackingPermissions(manifest.Permissions, in.Permissions); {
		case !in.SuspendedAt.IsZero():
			problems = append(problems, fmt.Sprintf("It is suspended on %s; undo that at %s.", account, in.URL))
		case missing != nil:
			problems = append(problems, fmt.Sprintf("%s has not granted %s; an owner can at %s.", account, strings.Join(missing, ", "), in.URL))
		default:
			working = append(working, account)
		}
	}
	if problems != nil {
		return fail("%s", strings.Join(problems, " "))
	}
	return pass("The App is installed on %s.", strings.Join(working, ", "))
}
