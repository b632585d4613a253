package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var screenshotDir = flag.String("screenshots", "", "save pictures of the pages that the browser visits in this `directory`")

// chromium is a headless browser's one tab.
type chromium struct {
	*testing.T
	tab context.Context
}

// startChromium skips the test if there is no browser, or fails it with CI=true.
func startChromium(t *testing.T) chromium {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("install chromium to test in a browser")
	}
	const patience = 5 * time.Minute
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	// chromedp itself adds --no-sandbox, for root only.
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	c := chromium{t, ctx}
	c.do(chromedp.EmulateViewport(1280, 800))
	return c
}

func (c chromium) do(steps ...chromedp.Action[chromedp.Void]) {
	c.Helper()
	if err := chromedp.Do(c.tab, steps...); err != nil {
		c.Fatal(err)
	}
}

func ask[T any](c chromium, question chromedp.Action[T]) T {
	c.Helper()
	answer, err := chromedp.Run(c.tab, question)
	if err != nil {
		c.Fatal(err)
	}
	return answer
}

func (c chromium) open(address string) {
	c.Helper()
	c.do(chromedp.Navigate(address))
}

// follow clicks something that leads to another page, and waits for that.
func (c chromium) follow(selector string) {
	c.Helper()
	if _, err := chromedp.RunResponse(c.tab, chromedp.Click(chromedp.CSS(selector))); err != nil {
		c.Fatalf("clicking %s: %v", selector, err)
	}
}

func (c chromium) fill(selector, text string) {
	c.Helper()
	c.do(chromedp.SetValue(chromedp.CSS(selector), text))
}

func (c chromium) text() string {
	c.Helper()
	return ask(c, chromedp.Evaluate[string]("document.body.innerText"))
}

// await waits for text to appear on the page. It fails if the page is loaded again meanwhile.
func (c chromium) await(text string) {
	c.Helper()
	wait := chromedp.Poll[bool]("document.body.innerText.includes("+strconv.Quote(text)+")",
		chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(2*time.Minute))
	if _, err := chromedp.Run(c.tab, wait); err != nil {
		c.Fatalf("waiting for %q: %v\n%s", text, err, c.text())
	}
}

// look insists that the page shows some text and fits a phone. With -screenshots, it saves it in three ways.
func (c chromium) look(name, text string) {
	c.Helper()
	if shown := c.text(); !strings.Contains(shown, text) {
		c.Fatalf("the page %s lacks %q:\n%s", name, text, shown)
	}
	for _, view := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 375}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		c.do(chromedp.EmulateViewport(view.width, 800))
		if width := ask(c, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")); width > view.width {
			c.Errorf("the page %s takes %d pixels of %d", name, width, view.width)
		}
		if *screenshotDir == "" {
			continue
		}
		scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}
		if _, err := chromedp.Call(c.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme}); err != nil {
			c.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(*screenshotDir, name+"-"+view.name+".png"), ask(c, chromedp.FullScreenshot(100)), 0o600); err != nil {
			c.Fatal(err)
		}
	}
}
