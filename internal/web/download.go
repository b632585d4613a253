package web

import (
	"cmp"
	"io"
	"strconv"
)

func (d *Dashboard) downloadPatch(v *visit) error {
	id := v.r.PathValue("id")
	patch, err := d.runs.Patch(v.ctx(), v.viewer, id, v.r.FormValue("turn"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+id+`.patch"`) // the store knows the id, so it is one of ours
	_, _ = io.WriteString(v.w, patch)
	return nil
}

func (d *Dashboard) showScreenshot(v *visit) error {
	id, turn := v.r.PathValue("id"), v.r.PathValue("turn")
	names, err := d.runs.Screenshots(v.ctx(), v.viewer, id, turn)
	index, notNumber := strconv.Atoi(v.r.PathValue("n"))
	if err != nil || notNumber != nil || index < 0 || index >= len(names) {
		return cmp.Or[error](err, errNoPage)
	}
	image, err := d.db.Screenshot(v.ctx(), turn, index)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", image.MediaType)
	_, _ = v.w.Write(image.Data) // only a browser that has gone can make it fail
	return nil
}
