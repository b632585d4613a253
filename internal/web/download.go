package web

import (
	"cmp"
	"io"
	"strconv"
)

func (p runPages) downloadPatch(v *visit) error {
	id := v.r.PathValue("id")
	patch, err := p.history.Patch(v.ctx(), v.viewer, id, v.r.FormValue("turn"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+id+`.patch"`) // the store knows the id, so it is one of ours
	_, _ = io.WriteString(v.w, patch)
	return nil
}

func (p runPages) showScreenshot(v *visit) error {
	id, turn := v.r.PathValue("id"), v.r.PathValue("turn")
	names, err := p.history.Screenshots(v.ctx(), v.viewer, id, turn)
	index, notNumber := strconv.Atoi(v.r.PathValue("n"))
	if err != nil || notNumber != nil || index < 0 || index >= len(names) {
		return cmp.Or[error](err, errNoPage)
	}
	image, err := p.images.Screenshot(v.ctx(), turn, index)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", image.MediaType)
	_, _ = v.w.Write(image.Data) // only a browser that has gone can make it fail
	return nil
}
