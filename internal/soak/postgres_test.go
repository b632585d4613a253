//go:build soak

package soak

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// postgres is a server of the soak's own, since it has to be restarted.
type postgres struct {
	t             *testing.T
	bin, dir, url string
	options       string
}

func startPostgres(t *testing.T) *postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		t.Fatal("install Debian's postgresql package")
	}
	// Not t.TempDir, which the postgres user could not enter.
	dir, err := os.MkdirTemp("", "agentfix-soak-") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		if err := exec.Command("chown", "postgres", dir).Run(); err != nil {
			t.Fatal(err)
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := free.Addr().(*net.TCPAddr).Port
	_ = free.Close()

	password := rand.Text()
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644); err != nil {
		t.Fatal(err)
	}
	p := &postgres{
		t: t, bin: found[len(found)-1], dir: dir,
		url:     fmt.Sprintf("postgres://agentfix:%s@127.0.0.1:%d/postgres?sslmode=disable", password, port),
		options: fmt.Sprintf("-p %d -k %s -c listen_addresses=127.0.0.1", port, dir),
	}
	p.run("initdb", "-U", "agentfix", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--locale", "C", "--no-sync")
	p.start()
	t.Cleanup(p.crash)
	return p
}

func (p *postgres) start() { p.run("pg_ctl", "start", "-w", "-l", "log", "-o", p.options) }

func (p *postgres) crash() { p.run("pg_ctl", "stop", "-m", "immediate") }

// restart keeps the database away for longer than a lease lasts.
func (p *postgres) restart() {
	p.crash()
	time.Sleep(12 * time.Second)
	p.start()
}

// run runs one of PostgreSQL's programs, which refuse to run as root.
func (p *postgres) run(program string, args ...string) {
	p.t.Helper()
	args = append([]string{filepath.Join(p.bin, program), "-D", "data"}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}
