package aws

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

const (
	// rolesPerDetailPage is how many roles can be read one by one in the time of a page of the account's details.
	rolesPerDetailPage = 8
	// mostRolesOneByOne take about a minute at IAM's pace.
	mostRolesOneByOne = 200
	// trialRoles are read before many others, to learn whether the rights are there.
	trialRoles = 3
)

// Policies reads the named roles' permission policies, one by one or from the
// account's details, whichever is quicker or allowed.
func (c *Client) Policies(account facts.Account, names []string) *facts.Snapshot {
	if c.details.started.Load() || len(names) > rolesPerDetailPage*c.listing.pagesInAll() {
		c.startDetails()
		if found, whole := c.policiesFromDetails(account, names); whole {
			return found
		}
	}
	found, denied := c.policiesOneByOne(account, names)
	if denied {
		if detailed, whole := c.policiesFromDetails(account, names); whole {
			return detailed
		}
	}
	return found
}

func (c *Client) policiesFromDetails(account facts.Account, names []string) (found *facts.Snapshot, whole bool) {
	details := c.details.roles()
	if details.failed != nil {
		return nil, false
	}
	found = &facts.Snapshot{}
	for _, name := range names {
		if detail, exists := details.byName[strings.ToLower(name)]; exists {
			found.RolePolicies = append(found.RolePolicies, detail.policies)
		} else {
			found.Coverage = append(found.Coverage, policyCoverage(account, name, nil))
		}
	}
	found.ManagedPolicies = each(managedARNs(found.RolePolicies), c.managedPolicy)
	return found, true
}

// AllPolicies reads every role's permission policies. If the account's details cannot
// be had, it still reads those of the named roles, and of the others that a pod may reach.
func (c *Client) AllPolicies(account facts.Account, names []string) *facts.Snapshot {
	c.StartPolicyListing()
	details := c.details.roles()
	if details.failed != nil {
		found, _ := c.policiesOneByOne(account, c.withReachableRoles(account, names))
		found.Coverage = append(found.Coverage, details.failed.Gap(facts.Coverage{Kind: facts.KindPolicies, Account: account}))
		return found
	}
	found := &facts.Snapshot{Coverage: []facts.Coverage{{Kind: facts.KindPolicies, Account: account, Origin: detailsOrigin}}}
	for _, detail := range details.byName {
		found.RolePolicies = append(found.RolePolicies, detail.policies)
	}
	named := map[string]bool{}
	for _, name := range names {
		detail := details.byName[strings.ToLower(name)]
		for _, arn := range managedARNs([]facts.RolePolicies{detail.policies}) {
			named[arn] = true
		}
	}
	found.ManagedPolicies = each(managedARNs(found.RolePolicies), func(arn string) facts.PermissionPolicy {
		if isAWSManaged(arn) && !details.withinReach[arn] && !named[arn] {
			return unreadPolicy(arn, "only roles that no pod can assume have it")
		}
		return c.managedPolicy(arn)
	})
	return found
}

// withReachableRoles returns the names, and after them those of the other roles that a pod may reach.
func (c *Client) withReachableRoles(account facts.Account, names []string) []string {
	all, named := slices.Clone(names), map[string]bool{}
	for _, name := range names {
		named[strings.ToLower(name)] = true
	}
	for _, listed := range c.AllRoles(account).Roles {
		if name := facts.RoleName(listed.ARN); !named[strings.ToLower(name)] && mayAdmitPods(listed.Trust) {
			all = append(all, name)
		}
	}
	return all
}

// mayAdmitPods is false for a role that trusts only AWS's other services, or SAML.
func mayAdmitPods(trust string) bool {
	parsed, err := policy.Parse(trust)
	if err != nil {
		return true
	}
	admits := func(p policy.Principal) bool {
		if p.Type == policy.Service {
			return strings.Contains(p.Text, "pods.eks.")
		}
		return !strings.Contains(p.Text, ":saml-provider/")
	}
	return slices.ContainsFunc(parsed.Statements, func(s policy.Statement) bool {
		return !s.Deny && slices.ContainsFunc(s.Principals, admits)
	})
}

// policiesOneByOne reads roles a few at a time, and reports whether any call was denied.
// It gives up where the first few show that the rights are missing, or there are too many.
func (c *Client) policiesOneByOne(account facts.Account, names []string) (found *facts.Snapshot, denied bool) {
	first := len(names)
	if first > fanOut {
		first = trialRoles
	}
	answers := each(names[:first], c.lookUpPolicies)
	var stopped *Failure
	if first > 0 && !slices.ContainsFunc(answers, func(a policiesAnswer) bool { return !a.failed.Denied() }) {
		stopped = answers[0].failed
	} else {
		answers = append(answers, each(names[first:min(len(names), mostRolesOneByOne)], c.lookUpPolicies)...)
		stopped = NewFailure("there are too many roles to read one by one without iam:GetAccountAuthorizationDetails")
	}
	found = &facts.Snapshot{}
	for i, answer := range answers {
		denied = denied || answer.denied
		switch {
		case answer.failed.NotFound():
			found.Coverage = append(found.Coverage, policyCoverage(account, names[i], nil))
		case answer.failed != nil:
			found.Coverage = append(found.Coverage, policyCoverage(account, names[i], answer.failed))
		default:
			answer.policies.RoleARN = cmp.Or(answer.policies.RoleARN, account.IAMARN("role/"+names[i]))
			found.RolePolicies = append(found.RolePolicies, answer.policies)
		}
	}
	for _, name := range names[len(answers):] {
		found.Coverage = append(found.Coverage, policyCoverage(account, name, stopped))
	}
	found.ManagedPolicies = each(managedARNs(found.RolePolicies), c.managedPolicy)
	return found, denied
}

// policyCoverage is the record of a role whose policies are not in the answer: with no failure, it does not exist.
func policyCoverage(account facts.Account, name string, failed *Failure) facts.Coverage {
	record := failed.Gap(facts.Coverage{Kind: facts.KindPolicies, Account: account, Name: strings.ToLower(name)})
	// What rests on the policies is unknown, and the rest of the report stands.
	record.Essential = false
	return record
}

// managedARNs returns, once each, the policies that are attached to the roles or bound them.
func managedARNs(roles []facts.RolePolicies) []string {
	var arns []string
	for i := range roles {
		arns = append(arns, roles[i].Attached...)
		if roles[i].Boundary != "" {
			arns = append(arns, roles[i].Boundary)
		}
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}
