package cli

import (
	"cmp"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/report"
)

// release is set by the linker in a release build.
var release string

// Version is the release's or, after `go install`, the module's, which the Go
// toolchain takes from the tag or the commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(release, "devel")
}

type versionReport struct {
	SchemaVersion int    `json:"schemaVersion"`
	Version       string `json:"version"`
}

func (a *app) version() *cobra.Command {
	return a.command(&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}, textAndJSON, func([]string) error {
		return show(a, versionReport{finding.SchemaVersion, Version()}, func(p *report.Printer, r versionReport) { p.Paragraph("irsactl " + r.Version) })
	})
}
