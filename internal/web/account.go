package web

type accountPage struct {
	frame
	OpensPulls, Saved bool
}

func (d *Dashboard) showAccount(v *visit) error {
	page := accountPage{frame: v.frame("account", "Account"), Saved: v.r.URL.Query().Has("saved")}
	if !v.viewer.Operator {
		account, err := d.db.Account(v.ctx(), v.viewer.ID)
		if err != nil {
			return err
		}
		page.OpensPulls = account.OpensPulls
	}
	return v.render("account", page)
}

func (d *Dashboard) saveAccount(v *visit) error {
	if err := d.db.SetOpensPulls(v.ctx(), v.viewer.ID, v.field("opens_pulls") != ""); err != nil {
		return err
	}
	return v.redirect("/account?saved")
}
