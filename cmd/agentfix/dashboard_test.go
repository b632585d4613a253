package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

// dashboard is a browser beside a running server.
type dashboard struct {
	chromium
	rig *servertest.Rig
}

func startDashboard(t *testing.T) dashboard {
	d := dashboard{startChromium(t), servertest.New(t, localhub.RepoSpec{})}
	d.rig.Settings.Server.APIToken = servertest.Token
	d.rig.Start()
	return d
}

// startRun signs the operator in at an address, and sends the form for a new run.
func (d dashboard) startRun(address string, form url.Values) {
	d.Helper()
	d.open(address + "/new?" + form.Encode())
	d.fill("#token", servertest.Token)
	d.follow("form button")
	d.follow("#start")
}

// saveScreenshot is the step that saves a striped picture.
func (d dashboard) saveScreenshot(name string, width, height int) scripted.Step {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(120 + i/width/20%2*120)
	}
	var file bytes.Buffer
	d.rig.Must(png.Encode(&file, picture))
	return scripted.Bash(fmt.Sprintf("echo %s | base64 -d >/tmp/screenshots/%s", base64.StdEncoding.EncodeToString(file.Bytes()), name))
}

func TestTheDashboardShowsScreenshotsAndKeepsLinkedRunsCurrent(t *testing.T) {
	d := startDashboard(t)
	const otherReadme = "The other calculator."
	longName := strings.Repeat("unbroken_", 9) + "name"
	d.rig.Hub.CreateRepo(localhub.RepoSpec{Name: longName, Files: servertest.Project(map[string]string{"README.md": otherReadme})})
	question, _, answer := d.rig.Pause(scripted.Finish(scripted.Finished{Outcome: "question", Summary: "Which add?"}))
	steps := []scripted.Step{
		d.saveScreenshot("desktop.png", 1280, 800), d.saveScreenshot("icon.png", 48, 48), d.saveScreenshot(longName+".png", 375, 3000),
		scripted.Bash("seq 200"), servertest.AddTest, servertest.FixBug, servertest.Finish,
	}
	var taken atomic.Int32
	d.rig.Play(scripted.Forever(scripted.Func(func(_ context.Context, request scripted.Request) scripted.Step {
		if strings.Contains(request.Text(), otherReadme) {
			return question
		}
		return steps[taken.Add(1)-1]
	})))
	d.startRun(d.rig.URL, url.Values{"repository": {"example/project"}, "repositories": {"example/" + longName}, "prompt": {"Make add add"}})
	d.await("Proven and graded")
	d.open(ask(d.chromium, chromedp.Location()))
	d.look("run-linked", "desktop.png")
	answer()
	d.await("Question")
	d.follow(".linked a")
	d.look("run-question", "Which add?")
}

func TestTheDashboardsTimelineGoesOnAfterAProxysError(t *testing.T) {
	d := startDashboard(t)
	server, err := url.Parse(d.rig.URL)
	d.rig.Must(err)
	paused, _, proceed := d.rig.Pause(scripted.Finish(scripted.Finished{Outcome: "no_change", Summary: "It works already."}))
	d.rig.Play(paused)
	var failed atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(server)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/live") && !failed.Swap(true) {
			http.Error(w, "the server is restarting", http.StatusBadGateway)
			proceed()
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	defer d.rig.Stop() // which ends the stream that the proxy would wait for
	d.startRun(proxy.URL, url.Values{"repository": {"example/project"}, "prompt": {"Make add add"}})
	d.await("It works already.")
}
