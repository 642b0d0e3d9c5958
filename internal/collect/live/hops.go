package live

import (
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/parallel"
	"github.com/irsactl/irsactl/internal/policy"
)

// hop is one role assuming another.
type hop struct{ caller, next string }

// roleSession is a role that a chain starts in, with the association that gave it, if any.
type roleSession struct {
	role        string
	association *facts.Association
}

// hopFinder lists the hops that resources make.
type hopFinder struct {
	kube.Links
	annotated    map[facts.Key]string
	associations map[facts.Key]*facts.Association
	// takesWorkloadRole has the KEDA authentications that can lead to a scaled workload's role.
	takesWorkloadRole map[facts.Reference]bool
	controllers       map[facts.Controller][]roleSession
	found             map[hop]*facts.Association
}

// hopsOf returns each distinct hop, with the association whose tags its first caller has.
func hopsOf(s *facts.Snapshot) map[hop]*facts.Association {
	h := hopFinder{
		Links: kube.Link(s), annotated: map[facts.Key]string{}, associations: map[facts.Key]*facts.Association{},
		takesWorkloadRole: map[facts.Reference]bool{}, controllers: map[facts.Controller][]roleSession{}, found: map[hop]*facts.Association{},
	}
	for i := range s.ServiceAccounts {
		h.annotated[s.ServiceAccounts[i].Key] = s.ServiceAccounts[i].Annotations[facts.RoleAnnotation]
	}
	for i := range s.Associations {
		h.associations[s.Associations[i].Key] = &s.Associations[i]
	}
	for controller, pods := range h.Controllers {
		h.controllers[controller] = h.sessionsOf(pods)
	}
	for i := range s.Resources {
		resource := &s.Resources[i]
		for _, request := range resource.Requests {
			if request.Source == facts.FromWorkloadRole || request.Source == facts.FromLegacyKEDA {
				h.takesWorkloadRole[facts.Reference{Ref: resource.Ref(), Namespace: resource.Namespace}] = true
			}
		}
	}
	for i := range s.Resources {
		h.addResource(&s.Resources[i])
	}
	// These were asked about with their associations.
	for i := range s.Associations {
		delete(h.found, hop{s.Associations[i].RoleARN, s.Associations[i].TargetRoleARN})
	}
	return h.found
}

// sessionsOf returns every role that a controller's pods may have. Which one they do have is for the judge.
func (h *hopFinder) sessionsOf(pods []kube.ControllerPod) []roleSession {
	var sessions []roleSession
	add := func(s roleSession) {
		if s.role != "" && !slices.Contains(sessions, s) {
			sessions = append(sessions, s)
		}
	}
	for _, pod := range pods {
		if association := h.associations[pod.ServiceAccount]; association != nil && association.TargetRoleARN != "" {
			add(roleSession{association.TargetRoleARN, association})
		} else if association != nil {
			add(roleSession{association.RoleARN, association})
		}
		add(roleSession{role: h.annotated[pod.ServiceAccount]})
		for _, role := range rolesInVariables(pod.Spec) {
			add(roleSession{role: role})
		}
	}
	return sessions
}

func (h *hopFinder) addResource(resource *facts.Resource) {
	ambient := h.controllers[resource.Controller]
	if resource.Kind == facts.ConfigMapKind {
		for _, role := range resource.RoleMap {
			h.addChain(ambient, facts.Hop{RoleARN: role})
		}
	}
	for i := range resource.Requests {
		switch request := &resource.Requests[i]; {
		case request.Source == facts.FromKeys:
		case request.Source == facts.FromAuthentication:
			h.addTrigger(resource, request.Authentication)
		case request.Role.RoleARN != "" && resource.Controller == facts.KEDA:
			h.addChain(ambient, request.Role)
		case request.Role.RoleARN != "":
			h.addChain([]roleSession{{role: request.Role.RoleARN}}, request.Hops...)
		case request.Source == facts.FromMintedToken:
			for _, key := range h.Borrowed(resource, request) {
				h.addChain([]roleSession{{role: h.annotated[key]}}, request.Hops...)
			}
		default:
			h.addChain(ambient, request.Hops...)
		}
	}
}

func (h *hopFinder) addTrigger(scaler *facts.Resource, authentication facts.Ref) {
	inNamespace := h.takesWorkloadRole[facts.Reference{Ref: authentication, Namespace: scaler.Namespace}]
	if !inNamespace && !h.takesWorkloadRole[facts.Reference{Ref: authentication}] {
		return
	}
	for _, key := range h.Scaled(scaler) {
		h.addChain(h.controllers[facts.KEDA], facts.Hop{RoleARN: h.annotated[key]})
	}
}

func (h *hopFinder) addChain(starts []roleSession, roles ...facts.Hop) {
	for _, start := range starts {
		caller := start.role
		for _, next := range roles {
			asked := hop{caller, next.RoleARN}
			if _, seen := h.found[asked]; !seen && facts.IsRoleARN(caller) && facts.IsRoleARN(next.RoleARN) {
				h.found[asked] = start.association
			}
			caller = next.RoleARN
		}
	}
}

// isGrantedByTrust reports whether the caller needs no permission of its own:
// within an account, a trust policy that names it is enough.
func (h hop) isGrantedByTrust(trust string) bool {
	if facts.AccountOf(h.caller) != facts.AccountOf(h.next) {
		return false
	}
	parsed, err := policy.Parse(trust)
	return err == nil && slices.ContainsFunc(parsed.Statements, func(statement policy.Statement) bool {
		return !statement.Deny && slices.ContainsFunc(statement.Principals, func(p policy.Principal) bool {
			return p.Type == policy.AWS && p.Text == h.caller
		})
	})
}

// associationHops returns the hop of each association with a target role.
func associationHops(associations []facts.Association) map[hop]*facts.Association {
	hops := map[hop]*facts.Association{}
	for _, association := range associations {
		if asked := (hop{association.RoleARN, association.TargetRoleARN}); asked.next != "" && hops[asked] == nil {
			hops[asked] = &association
		}
	}
	return hops
}

func callersOf(hops map[hop]*facts.Association) []string {
	var arns []string
	for h := range hops {
		arns = append(arns, h.caller)
	}
	return arns
}

// readControllerHops reads what tells whether each resource's hops may be made. The roles must have been read.
func (r *clusterRead) readControllerHops(cluster facts.Cluster) {
	if len(r.found.Resources) == 0 {
		return
	}
	hops, trusts := hopsOf(&r.found), map[facts.RoleKey]string{}
	for i := range r.found.Roles {
		trusts[facts.KeyOfRole(r.found.Roles[i].ARN)] = r.found.Roles[i].Trust
	}
	maps.DeleteFunc(hops, func(h hop, _ *facts.Association) bool { return h.isGrantedByTrust(trusts[facts.KeyOfRole(h.next)]) })
	r.readHops(hops, cluster)
}

// readHops reads the callers' policies, and asks the simulator about those that cannot be read whole.
func (r *clusterRead) readHops(hops map[hop]*facts.Association, cluster facts.Cluster) {
	found := policiesOf(callersOf(hops), r.account)
	r.keep(found)
	whole := wholeRoles(found)
	inDoubt := slices.DeleteFunc(slices.Collect(maps.Keys(hops)), func(h hop) bool { return whole[facts.KeyOfRole(h.caller)] })
	const fanOut = 8
	parallel.Each(inDoubt, fanOut, func(_ int, h hop) {
		r.keep(r.simulate(h, aws.SessionKeys(cluster, hops[h])))
	})
}

func (r *clusterRead) simulate(h hop, keys map[string]string) *facts.Snapshot {
	found, account := &facts.Snapshot{}, facts.AccountOf(h.caller)
	reader, failed := r.account(account)
	if failed == nil {
		found.Permissions, failed = reader.Simulate(h.caller, []string{policy.AssumeRole, policy.TagSession}, h.next, keys)
	}
	if failed != nil {
		found.Coverage = []facts.Coverage{failed.Gap(facts.Coverage{Kind: facts.KindPermissions, Account: account})}
	}
	return found
}
