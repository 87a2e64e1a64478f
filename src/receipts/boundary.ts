/**
 * The four boundary classes. `marks` are the only fields that a receipt of the class can carry
 * together, and the words are the only ones that any surface may use for it.
 */
export const BOUNDARIES = {
  prevent: {
    marks: { receipt_kind: "mediated_decision", boundary_class: "prevent", trust_level: "mediated" },
    word: "decided",
    meaning: "authorized or denied before the effect",
  },
  detect_only: {
    marks: {
      receipt_kind: "trace_observation",
      boundary_class: "detect_only",
      trust_level: "verified",
      observation_outcome: "observed",
    },
    word: "observed",
    meaning: "observed after the effect",
  },
  advisory_only: {
    marks: {
      receipt_kind: "advisory_evaluation",
      boundary_class: "advisory_only",
      trust_level: "advisory",
      observation_outcome: "evaluated",
    },
    word: "advisory",
    meaning: "advisory and non-authorizing",
  },
  cannot_see: {
    marks: {
      receipt_kind: "trace_observation",
      boundary_class: "cannot_see",
      trust_level: "advisory",
      observation_outcome: "dropped",
    },
    word: "not covered",
    meaning: "out of layer and not covered",
  },
} as const;

export type BoundaryClass = keyof typeof BOUNDARIES;
export type MarksOf<Class extends BoundaryClass> = (typeof BOUNDARIES)[Class]["marks"];
