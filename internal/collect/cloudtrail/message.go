package cloudtrail

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/recognise"
)

// said is what the record's error names, if it is a known one.
func (r *record) said() facts.Evidence {
	if found := recognise.Message(r.ErrorCode+": "+r.ErrorMessage, facts.Evidence{}); len(found) > 0 {
		return found[0]
	}
	return facts.Evidence{}
}

// cluster is the one that a denial by IAM names, since that call is logged without its parameters.
func (r *record) cluster() string {
	for word := range strings.FieldsSeq(r.ErrorMessage) {
		if cluster, ok := facts.ClusterFromARN(word); ok {
			return name(cluster.Name)
		}
	}
	return ""
}
