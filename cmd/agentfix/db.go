package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/store"
)

func newDBCommand() *cobra.Command {
	db := &cobra.Command{Use: "db", Short: "Back up, restore or move the server's database"}
	db.AddCommand(
		dbCommand("backup FILE", "Write the database to a new file, while the server runs", "Backed up to", store.Backups.Backup),
		dbCommand("restore FILE", "Fill an unused database, SQLite or PostgreSQL, from a backup", "Restored from", store.Backups.Restore),
	)
	return db
}

func dbCommand(use, short, done string, do func(store.Backups, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := loadSettings(cmd, config.LoadOptions{})
			if err != nil {
				return err
			}
			// Opening would create a database, and an empty backup would pass for a good one.
			if _, err := os.Stat(store.File(settings.DataDir)); err != nil && cmd.Name() == "backup" && settings.Server.DatabaseURL == "" {
				return fmt.Errorf("there is no database to back up (%w); give this command the server's AGENTFIX_DATA_DIR or AGENTFIX_DATABASE_URL", err)
			}
			db, err := store.Open(cmd.Context(), settings.DataDir, settings.Server.DatabaseURL)
			if err != nil {
				return err
			}
			if err := errors.Join(do(db.Backups, cmd.Context(), args[0]), db.Close()); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), done, args[0])
			return err
		},
	}
}
