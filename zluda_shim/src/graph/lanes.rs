//! Deals a graph's nodes out to streams, so that none is held up by a node that may be waiting for it.
//!
//! A node that ends by itself can be put ahead of any other. So a *lane*, which is a stream, takes
//! a node unless it has one that may wait and that the new node does not depend on. Most graphs
//! need one lane.

use smallvec::SmallVec;

/// A node, in an order that respects the edges.
pub struct Task {
    pub may_wait: bool,
    pub parents: Vec<usize>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Route {
    /// Lanes are numbered in the order of their first use.
    pub lane: usize,
    /// Its parents in other lanes.
    pub after: SmallVec<[usize; 2]>,
    /// Whether it is among those of another node.
    pub is_awaited: bool,
}

/// For each lane, how many of its waiting nodes come before some point.
type Clock = Vec<u32>;

/// A route for each task, or none at all if one lane will do.
pub fn routes(tasks: &[Task]) -> Vec<Route> {
    let (mut routes, mut clocks) = (Vec::<Route>::new(), Vec::<Clock>::new());
    let mut tails = Vec::<usize>::new();
    for (index, task) in tasks.iter().enumerate() {
        let mut clock = vec![0; tails.len() + 1];
        for &parent in &task.parents {
            clock.iter_mut().zip(&clocks[parent]).for_each(|(own, seen)| *own = (*own).max(*seen));
        }
        let takes = |lane: usize| {
            let tail = &clocks[tails[lane]];
            tail[lane] <= clock[lane] && tail.iter().zip(&clock).all(|(tail, own)| tail <= own)
        };
        let lane = (0..tails.len()).find(|&lane| takes(lane)).unwrap_or(tails.len());
        match tails.get_mut(lane) {
            Some(tail) => *tail = index,
            None => tails.push(index),
        }
        clock[lane] += u32::from(task.may_wait);
        clocks.push(clock);

        let parents = task.parents.iter().copied();
        let after: SmallVec<[usize; 2]> = parents.filter(|&it| routes[it].lane != lane).collect();
        after.iter().for_each(|&parent| routes[parent].is_awaited = true);
        routes.push(Route { lane, after, is_awaited: false });
    }
    if tails.len() > 1 { routes } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_and_branches_that_cannot_wait_take_one_lane() {
        let task = |may_wait, parents: &[usize]| Task { may_wait, parents: parents.into() };
        let diamond = [task(true, &[]), task(false, &[0]), task(false, &[0]), task(true, &[1, 2])];
        assert_eq!(routes(&diamond), []);
    }

    /// Sets of nodes are bits of a word.
    #[test]
    fn a_node_follows_its_ancestors_and_no_other_that_may_wait() {
        let mut seed = 1u64;
        let mut one_in = |chances: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33).is_multiple_of(chances)
        };
        for _ in 0..200 {
            let task = |index| Task {
                may_wait: one_in(3),
                parents: (0..index).filter(|_| one_in(8)).collect(),
            };
            let tasks: Vec<_> = (0..40).map(task).collect();
            let (routes, mut lanes) = (routes(&tasks), [0u64; 40]);
            let (mut ancestors, mut followed, mut waiting) = ([0u64; 40], [0u64; 40], 0);
            for (index, task) in tasks.iter().enumerate() {
                let Route { lane, after, .. } = &routes[index];
                assert!(after.iter().all(|&parent| routes[parent].is_awaited));
                ancestors[index] =
                    task.parents.iter().fold(1 << index, |set, &it| set | ancestors[it]);
                lanes[*lane] =
                    after.iter().fold(lanes[*lane] | 1 << index, |set, &it| set | followed[it]);
                followed[index] = lanes[*lane];
                waiting |= u64::from(task.may_wait) << index;
                assert_eq!(ancestors[index] & !followed[index], 0);
                assert_eq!(followed[index] & !ancestors[index] & waiting, 0);
            }
        }
    }
}
