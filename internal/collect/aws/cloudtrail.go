package aws

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	trailtypes "github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
)

// trailPace is CloudTrail's limit for each account and region, which all of its users share.
var trailPace = pace{2, 1}

// eventsPerPage is the most that LookupEvents returns at once. A page may have fewer.
const eventsPerPage = 50

// EventFilter is the one attribute that a look-up may test.
type EventFilter struct{ Key, Value string }

// The attributes that irsactl looks events up by.
const (
	ByUsername     = string(trailtypes.LookupAttributeKeyUsername)
	ByResourceName = string(trailtypes.LookupAttributeKeyResourceName)
	ByEventName    = string(trailtypes.LookupAttributeKeyEventName)
)

// Trail reads the event history of one region of an account.
type Trail struct {
	client *cloudtrail.Client
	calls  *service
}

// trails makes the clusters of a fleet share each region's pace.
var trails memo[*Region, *Trail]

// Trail returns the region's reader of CloudTrail.
func (r *Region) Trail() *Trail {
	return trails.get(r, func() *Trail {
		return &Trail{cloudtrail.NewFromConfig(r.account.configIn(r.Name)), r.account.newService("cloudtrail", trailPace)}
	})
}

// Events gives visit each record since a time, newest first, and reports whether there are more than maxPages hold.
func (t *Trail) Events(ctx context.Context, filter EventFilter, since time.Time, maxPages int, visit func(record string)) (bool, *Failure) {
	in := &cloudtrail.LookupEventsInput{
		StartTime: &since, MaxResults: sdk.Int32(eventsPerPage),
		LookupAttributes: []trailtypes.LookupAttribute{{AttributeKey: trailtypes.LookupAttributeKey(filter.Key), AttributeValue: &filter.Value}},
	}
	read, more := 0, false
	failed := pages(func(token *string) (*string, *Failure) {
		in.NextToken = token
		out, failed := call(ctx, t.calls, "LookupEvents", t.client.LookupEvents, in)
		if failed != nil {
			return nil, failed
		}
		for _, event := range out.Events {
			visit(sdk.ToString(event.CloudTrailEvent))
		}
		if read++; read >= maxPages {
			more = sdk.ToString(out.NextToken) != ""
			return nil, nil
		}
		return out.NextToken, nil
	})
	return more, failed
}
