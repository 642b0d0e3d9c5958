package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/auditlog"
	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/report"
	"github.com/irsactl/irsactl/internal/tokencheck"
)

func (a *app) staleTokens() *cobra.Command {
	var since string
	var printQuery bool
	cmd := a.command(&cobra.Command{
		Use:   "stale-tokens",
		Short: "Find clients that never refresh their Kubernetes API token",
		Long: `Find, in the audit log, the clients that call the API server with a token that
they should have refreshed. EKS refuses such a token after 90 days.

Live, this runs a CloudWatch Logs Insights query, which AWS bills by the bytes
scanned. With -f, it reads audit events as JSON Lines, gzip, the output of
"aws logs filter-log-events", or a Logs Insights export in CSV or JSON.`,
		Example: "  irsactl stale-tokens --since 6h\n  irsactl stale-tokens -f audit.log.gz",
		Args:    cobra.NoArgs,
	}, textAndJSON, func([]string) error {
		window, err := parseWindow(since)
		switch {
		case err != nil:
			return err
		case printQuery:
			return a.writeString(auditlog.Query + "\n")
		case len(a.files) == 0:
			return a.queryAuditLog(window)
		}
		var tally auditlog.Tally
		a.progress.set("reading the log")
		resume := a.watchdog.pause()
		unread := finding.Unchecked{What: "empty file", Why: "check that the command that wrote it succeeded", NotJudged: true}
		for _, path := range a.files {
			empty, err := a.readLogs(path, &tally)
			if err != nil {
				return err
			}
			unread.Items = append(unread.Items, empty...)
		}
		resume()
		result := tokencheck.StaleTokens(index.New(&facts.Snapshot{}, a.Now()), tally.Clients())
		if len(unread.Items) > 0 {
			result.Unchecked = []finding.Unchecked{unread}
		}
		return a.showStale(result)
	})
	cmd.Flags().StringVar(&since, "since", "24h", "how far back the query looks, as a `TIME` such as 90m or 7d")
	cmd.Flags().BoolVar(&printQuery, "print-query", false, "print the query and do not run it")
	cmd.Flags().StringArrayVarP(&a.files, "filename", "f", nil, "read all of a log at `PATH` (a file, a folder or -); repeatable")
	a.addClusterFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}

func parseWindow(text string) (time.Duration, error) {
	window, err := time.ParseDuration(text)
	if days, isDays := strings.CutSuffix(text, "d"); isDays {
		var count int64
		count, err = strconv.ParseInt(days, 10, 16)
		window = time.Duration(count) * 24 * time.Hour
	}
	if err != nil || window <= 0 {
		return 0, hint.With(fmt.Errorf("cannot read --since %q", text), "write it like 90m, 24h or 7d")
	}
	return window, nil
}

// readLogs reads a file or a folder, and returns the folder's files that should hold a log and are empty.
func (a *app) readLogs(root string, tally *auditlog.Tally) (empty []string, err error) {
	read := func(path string) error {
		file, name, err := a.open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return tally.Read(file, name)
	}
	if isFile(root) {
		return nil, read(root)
	}
	logs := 0
	var foreign error
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return input.Unreadable(path, err)
		case entry.IsDir():
			return nil
		}
		if err = read(path); errors.Is(err, auditlog.ErrNotALog) {
			foreign = err
			if errors.Is(err, auditlog.ErrEmpty) && !strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(entry.Name(), "_") {
				empty = append(empty, path)
			}
			return nil
		}
		logs++
		return err
	})
	if err == nil && logs == 0 {
		return nil, cmp.Or(foreign, fmt.Errorf("the folder %s is empty", root))
	}
	return empty, err
}

func (a *app) showStale(result *tokencheck.StaleReport) error {
	a.judge(&result.Findings, &finding.Summary{Incomplete: len(result.Unchecked) > 0})
	return show(a, result, (*report.Printer).StaleTokens)
}

func (a *app) queryAuditLog(window time.Duration) error {
	r, err := a.read(a.sources, live.Request{Needs: live.Cluster})
	if err != nil {
		return err
	}
	ix := a.index(r)
	if record, _ := ix.Covers(facts.Scope{Kind: facts.KindCluster}); r.EKS == nil {
		why := record.Gap
		if r.Cluster.OutsideEKS() {
			why = "the cluster is not an EKS cluster"
		}
		return hint.With(errors.New("cannot query the audit log: "+why), "or read a saved log with -f")
	}
	var tally auditlog.Tally
	var scanned *int64
	const off = "audit logging is off for the cluster; turn it on, and ask again in an hour"
	gap := off
	if r.Cluster.AuditLog == nil || *r.Cluster.AuditLog {
		a.progress.set("querying the audit log")
		a.grace.Store(int64(2 * aws.StopTime))
		rows := 0
		bytes, failed := r.EKS.QueryLogs("/aws/eks/"+r.Cluster.Name+"/cluster", auditlog.Query, a.Now().Add(-window), a.Now(), func(row map[string]string) {
			rows, err = rows+1, cmp.Or(err, tally.AddRow(row))
		})
		switch scanned, gap = &bytes, ""; {
		case failed.NotFound():
			scanned, gap = nil, off
		case failed != nil:
			gap = failed.Error()
		case err != nil:
			gap = "a row of the result could not be read: " + err.Error()
		case rows >= aws.MaxRows:
			gap = "there are more clients than a query returns; shorten --since"
		}
	}
	result := tokencheck.StaleTokens(ix, tally.Clients())
	if result.BytesScanned = scanned; gap != "" {
		result.Unchecked = []finding.Unchecked{{What: "the audit log", Why: gap, NotJudged: true}}
	}
	if gap == off {
		result.Unchecked[0].Command = ix.Commands.EnableAuditLog()
	}
	return a.showStale(result)
}
