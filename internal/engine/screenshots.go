package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"image"
	_ "image/jpeg" // the formats that count as screenshots
	_ "image/png"
	"io"
	"path"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	screenshotDir      = "/tmp/screenshots"
	maxScreenshots     = 12
	maxScreenshotBytes = 2 << 20
	// maxScreenshotPixels keeps a small file from unpacking into more than a browser can hold.
	maxScreenshotPixels = 40_000_000

	screenshotGuidance = "\n# Screenshots\n\nIf the change can be seen, you may save a few PNG or JPEG files of under 2 MB in " +
		screenshotDir + ". Reviewers are shown them.\n"
)

// collectScreenshots returns what the model saved. The turn does not depend on it, so faults pass in silence.
func collectScreenshots(ctx context.Context, box sandbox.Sandbox) []task.Screenshot {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	archive := cappedBuffer{limit: 2 * maxScreenshots * maxScreenshotBytes}
	_, _ = box.Exec(ctx, sandbox.Command{
		Script: "cd " + screenshotDir + " && shopt -s nullglob nocaseglob && tar -c -- *.png *.jp*g", Stdout: &archive, Stderr: io.Discard,
	})
	return readScreenshots(&archive.data)
}

// readScreenshots takes the pictures from an untrusted archive, going by their content and not their names.
func readScreenshots(archive io.Reader) (shots []task.Screenshot) {
	files := tar.NewReader(archive)
	for len(shots) < maxScreenshots {
		file, err := files.Next()
		if err != nil {
			break
		}
		if file.Size > maxScreenshotBytes {
			continue
		}
		data, err := io.ReadAll(files)
		if err != nil {
			break
		}
		size, format, err := image.DecodeConfig(bytes.NewReader(data))
		if err != nil || format != "png" && format != "jpeg" || int64(size.Width)*int64(size.Height) > maxScreenshotPixels {
			continue
		}
		name := strings.ToValidUTF8(path.Base(file.Name), "\uFFFD")
		shots = append(shots, task.Screenshot{Name: name, Image: task.Image{MediaType: "image/" + format, Data: data}})
	}
	return shots
}
