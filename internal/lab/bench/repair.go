package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/irsactl/irsactl/internal/lab"
)

const brokenAccounts = 5000

// repair times fix and migrate beside doctor, where no role admits its service account.
func repair(folder string) error {
	s := &session{}
	for _, roles := range []int{brokenAccounts, 50} {
		saved := filepath.Join(folder, fmt.Sprint("repair-", roles))
		s.err = cmp.Or(s.err, os.Mkdir(saved, 0o700), brokenWorld(roles).WriteFiles(saved))
		for _, output := range []string{"text", "json"} {
			label := func(command string) string { return fmt.Sprintf("repair: %s, %d roles, %s", command, roles, output) }
			s.first = 0
			doctor := s.time(label("doctor"), *runs, *binary, "doctor", "-f", saved, "-o", output)
			fix := s.time(label("fix"), *runs, *binary, "fix", "-f", saved, "-o", output)
			migrate := s.time(label("migrate"), *runs, *binary, "migrate", "--to", "pod-identity", "-f", saved, "-o", output)
			for _, measured := range []figure{fix, migrate} {
				wantTime(measured, 3, doctor)
				wantMemoryUnder(measured, 300)
			}
		}
	}
	holdFolder(folder)
	return s.err
}

// brokenWorld has a pod for each service account. A role of its own names it in the
// wrong namespace, and a shared role names only the first that uses it, as wrongly.
func brokenWorld(roles int) *lab.World {
	w := lab.NewWorld()
	w.AddNode("node", map[string]string{"kubernetes.io/os": "linux"})
	w.AddAgent("node", true)
	for i := range brokenAccounts {
		name, role := fmt.Sprint("app-", i), lab.RoleARN(fmt.Sprint("role-", i%roles))
		if i < roles {
			w.AddRole(role, lab.Web(lab.Subject("staging:"+name)))
		}
		w.AddApp(fmt.Sprint("team-", i/20), name, role).Run("node")
	}
	return w
}
