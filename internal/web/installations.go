package web

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/web/runs"
)

type installationsPage struct {
	frame
	Installations []installation
	InstallURL    string
}

type installation struct {
	ID      int64
	Account string
	// Covers says which repositories, as far as the viewer may know.
	Covers    string
	Suspended bool
	CanCheck  bool
	// Spend is today's against the cap, for the operator only.
	Spend string
	// Verdict is the result of a check that was just made.
	Verdict, Tone string
}

func (p pages) loadInstallations(v *visit) (installationsPage, error) {
	page := installationsPage{frame: v.frame("installations", "Installations")}
	app, err := p.app.Info(v.ctx())
	if err != nil {
		return page, err
	}
	page.InstallURL = app.URL + "/installations/new"
	if v.viewer.Operator {
		page.Installations, err = p.allInstallations(v)
	} else {
		page.Installations, err = p.ownInstallations(v)
	}
	return page, err
}

func (p pages) allInstallations(v *visit) (all []installation, err error) {
	listed, err := p.app.Installations(v.ctx())
	if err != nil {
		return nil, err
	}
	for _, in := range listed {
		usd, err := p.spending.Spend(v.ctx(), in.ID, time.Now())
		if err != nil {
			return nil, err
		}
		all = append(all, installation{
			ID: in.ID, Account: in.Account.Login, Covers: label(in.Selection) + " repositories", Suspended: !in.SuspendedAt.IsZero(),
			CanCheck: true, Spend: dollars(usd) + " of " + dollars(p.dailyCap),
		})
	}
	return all, nil
}

func (p pages) ownInstallations(v *visit) (own []installation, err error) {
	const named = 5
	grants, err := p.accounts.Grants(v.ctx(), v.viewer.ID)
	names := map[int64][]string{}
	for _, grant := range grants {
		id := grant.Repo.InstallationID
		if names[id] == nil {
			own = append(own, installation{ID: id, Account: grant.Repo.Owner})
		}
		// Grants come by owner, and an owner has one installation.
		last := &own[len(own)-1]
		names[id], last.CanCheck = append(names[id], grant.Repo.Name), last.CanCheck || grant.CanWrite
	}
	for i, in := range own {
		own[i].Covers = markup.ShortList(names[in.ID], named)
	}
	return own, err
}

func (p pages) showInstallations(v *visit) error {
	page, err := p.loadInstallations(v)
	if err != nil {
		return err
	}
	return v.render("installations", page)
}

func (p pages) checkInstallation(v *visit) error {
	page, err := p.loadInstallations(v)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(page.Installations, func(in installation) bool { return in.CanCheck && strconv.FormatInt(in.ID, 10) == v.field("id") })
	if i < 0 {
		return &runs.Refusal{Status: http.StatusForbidden, Message: "Checking an installation takes write access to one of its repositories."}
	}
	checked := &page.Installations[i]
	switch missing, err := p.app.CheckInstallation(v.ctx(), checked.ID); {
	case err != nil:
		checked.Tone, checked.Verdict = "bad", "It issued no token. "+v.redactor.Explain(err).Message
	case len(missing) > 0:
		checked.Tone, checked.Verdict = "warn", "It issued a token that cannot write: "+strings.Join(missing, ", ")+
			". An owner of the account can grant that in the installation's settings."
	default:
		checked.Tone, checked.Verdict = "good", "It issued a token with every permission that agentfix needs."
	}
	return v.render("installations", page)
}
