package aws

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logstypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
)

// MaxRows is the most results that a Logs Insights query can return.
const MaxRows = 100_000

// StopTime is the most that starting a query, or stopping it, may take.
const StopTime = 5 * time.Second

// QueryLogs runs a Logs Insights query to its end, gives each row to visit, and
// returns the bytes scanned. If the run is cut short, it stops the query, which
// would otherwise go on being billed.
func (r *Region) QueryLogs(group, query string, from, to time.Time, visit func(row map[string]string)) (int64, *Failure) {
	ctx, client, calls := r.account.ctx, cloudwatchlogs.NewFromConfig(r.account.configIn(r.Name)), r.account.newService("logs", otherPace)
	// These two calls must finish even after Ctrl-C, or the query's id is lost.
	unhurried := func() (context.Context, context.CancelFunc) {
		return context.WithTimeout(context.WithoutCancel(ctx), StopTime)
	}
	starting, cancel := unhurried()
	defer cancel()
	started, failed := call(starting, calls, "StartQuery", client.StartQuery, &cloudwatchlogs.StartQueryInput{
		LogGroupName: &group, QueryString: &query, StartTime: sdk.Int64(from.Unix()), EndTime: sdk.Int64(to.Unix()), Limit: sdk.Int32(MaxRows),
	})
	if failed != nil {
		return 0, failed
	}
	var scanned int64
	in := &cloudwatchlogs.GetQueryResultsInput{QueryId: started.QueryId}
	for pause := 100 * time.Millisecond; ; {
		out, failed := call(ctx, calls, "GetQueryResults", client.GetQueryResults, in)
		if failed != nil {
			stopping, cancel := unhurried()
			// A query that has just ended cannot be stopped, and need not be.
			_, _ = client.StopQuery(stopping, &cloudwatchlogs.StopQueryInput{QueryId: started.QueryId})
			cancel()
			return scanned, failed
		}
		if out.Statistics != nil {
			scanned = int64(out.Statistics.BytesScanned)
		}
		switch out.Status {
		case logstypes.QueryStatusScheduled, logstypes.QueryStatusRunning:
			// The next call reports a cancelled context.
			_ = sleep(ctx, pause)
			pause = min(2*pause, 2*time.Second)
			continue
		case logstypes.QueryStatusComplete:
		default:
			return scanned, NewFailure("the query ended as " + string(out.Status))
		}
		for _, fields := range out.Results {
			row := map[string]string{}
			for _, field := range fields {
				row[sdk.ToString(field.Field)] = sdk.ToString(field.Value)
			}
			visit(row)
		}
		if next := sdk.ToString(out.NextToken); next == "" || next == sdk.ToString(in.NextToken) {
			return scanned, nil
		}
		in.NextToken = out.NextToken
	}
}
