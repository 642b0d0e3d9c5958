package assemble

import (
	"errors"
	"fmt"

	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
)

// ErrNothingToExamine is wrapped by the error for facts with no subject in them.
var ErrNothingToExamine = errors.New("nothing to examine")

// NothingToExamine returns the error for a run with no ServiceAccount in scope, or nil.
func NothingToExamine(scope index.Scope, accounts int) error {
	switch {
	case accounts > 0:
		return nil
	case len(scope.Targets) > 0:
		return hint.With(fmt.Errorf("no service account is bound to role %s", scope.Targets[0].Name),
			"to see whom it admits, run `irsactl access "+scope.Targets[0].Kubectl()+"`")
	case scope.Namespace != "":
		return hint.With(fmt.Errorf("%w in namespace %s", ErrNothingToExamine, scope.Namespace), "check -n, or leave it out to examine every namespace")
	}
	return hint.With(fmt.Errorf("%w: no service account, workload, pod or association was found", ErrNothingToExamine),
		"with -f, add the manifests or the output of `kubectl get sa,deploy,pods -A -o json`",
		"to judge a policy by itself, run `irsactl trust FILE`")
}
