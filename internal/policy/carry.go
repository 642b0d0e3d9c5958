package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// identityKeys say who calls, which a narrowest statement says anew. They are in lower case.
var identityKeys = []string{
	"aws:sourcearn", "aws:principalarn",
	"aws:requesttag/eks-cluster-arn", "aws:requesttag/eks-cluster-name", "aws:requesttag/kubernetes-namespace", "aws:requesttag/kubernetes-service-account",
	"aws:principaltag/eks-cluster-arn", "aws:principaltag/eks-cluster-name", "aws:principaltag/kubernetes-namespace", "aws:principaltag/kubernetes-service-account",
}

// portableKeys mean the same whether a pod calls STS, or EKS does for it.
var portableKeys = []string{"aws:currenttime", "aws:epochtime", "aws:securetransport", "aws:requestedregion"}

func (r *Request) isIdentityKey(key string) bool {
	key = strings.ToLower(key)
	if r.CallerType == Federated {
		issuer := strings.ToLower(r.issuer)
		return key == issuer+":sub" || key == issuer+":aud"
	}
	return slices.Contains(identityKeys, key) || key == "sts:externalid" && r.CallerType == AWS
}

// restrictions returns, for each statement that admits r, its conditions on anything but who calls.
func (p *Policy) restrictions(r *Request) [][]Condition {
	var all [][]Condition
	for i := range p.Statements {
		s := &p.Statements[i]
		if applies, _ := p.applies(s, r, r.Actions[0]); !s.Deny && applies != No {
			all = append(all, slices.DeleteFunc(slices.Clone(s.Conditions), func(c Condition) bool { return r.isIdentityKey(c.Key) }))
		}
	}
	return all
}

// Carry returns the statement for a new caller with every restriction under
// which the policy admits the old one, or says which cannot be carried over.
func (p *Policy) Carry(allow Allow, from, to Request) (Allow, error) {
	if p.hasDenyOnlyFor(&from, &to) {
		return allow, errors.New("a Deny in its trust policy would not apply after the move; write the new statements yourself")
	}
	candidates := p.restrictions(&from)
	if len(candidates) == 0 {
		return allow, nil
	}
	for _, c := range slices.MinFunc(candidates, func(a, b []Condition) int { return len(a) - len(b) }) {
		claim, isClaim := strings.CutPrefix(strings.ToLower(c.Key), strings.ToLower(from.issuer)+":")
		switch {
		case from.CallerType != to.CallerType && !slices.Contains(portableKeys, strings.ToLower(c.Key)):
			return allow, fmt.Errorf("its trust policy has a condition on %s, which does not mean the same under Pod Identity", c.Key)
		case isClaim:
			c.setKey(to.issuer + ":" + claim)
		}
		if p.holds(&c, &to) == No {
			return allow, fmt.Errorf("its trust policy has a condition on %s, which would not hold after the move", c.Key)
		}
		allow.kept = append(allow.kept, c)
	}
	return allow, nil
}

// hasDenyOnlyFor reports whether a Deny could one day refuse the old caller, and never the new.
func (p *Policy) hasDenyOnlyFor(from, to *Request) bool {
	return slices.ContainsFunc(p.Statements, func(s Statement) bool {
		coversOld, _ := s.coversCaller(from)
		coversNew, _ := s.coversCaller(to)
		sparesOld := slices.ContainsFunc(s.Conditions, func(c Condition) bool { return from.isIdentityKey(c.Key) && p.holds(&c, from) == No })
		appliesToOld := s.Deny && coversOld != No && s.coversAction(from.Actions[0]) != No && !sparesOld
		return appliesToOld && (coversNew != Yes || s.coversAction(to.Actions[0]) != Yes)
	})
}

// Restricts reports whether every statement that admits r has the restrictions that allow carries.
func (p *Policy) Restricts(allow Allow, r Request) bool {
	return !slices.ContainsFunc(p.restrictions(&r), func(present []Condition) bool {
		return slices.ContainsFunc(allow.kept, func(wanted Condition) bool {
			return !slices.ContainsFunc(present, func(c Condition) bool {
				return c.Operator == wanted.Operator && strings.EqualFold(c.Key, wanted.Key) && slices.Equal(Texts(c.Values), Texts(wanted.Values))
			})
		})
	})
}

// Denies reports whether a Deny refuses r.
func (p *Policy) Denies(r Request) bool {
	return slices.ContainsFunc(p.Statements, func(s Statement) bool {
		return s.Deny && slices.ContainsFunc(r.Actions, func(action string) bool {
			applies, _ := p.applies(&s, &r, action)
			return applies == Yes
		})
	})
}
