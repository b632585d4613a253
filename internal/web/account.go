package web

import "github.com/agentfix/agentfix/internal/store"

// accountPages show and change a person's own settings.
type accountPages struct{ db store.Accounts }

type accountPage struct {
	frame
	OpensPulls, Saved bool
}

func (p accountPages) show(v *visit) error {
	page := accountPage{frame: v.frame("account", "Account"), Saved: v.r.URL.Query().Has("saved")}
	if !v.viewer.Operator {
		account, err := p.db.Account(v.ctx(), v.viewer.ID)
		if err != nil {
			return err
		}
		page.OpensPulls = account.OpensPulls
	}
	return v.render("account", page)
}

func (p accountPages) save(v *visit) error {
	if err := p.db.SetOpensPulls(v.ctx(), v.viewer.ID, v.field("opens_pulls") != ""); err != nil {
		return err
	}
	return v.redirect("/account?saved")
}
